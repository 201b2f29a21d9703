// An Express app with express-session and connect-redis, set up as connect-redis's manual says.
// ../doc.go describes its paths.
import { randomUUID } from "node:crypto";
import { RedisStore } from "connect-redis";
import express from "express";
import session from "express-session";
import { createClient } from "redis";
import { address } from "./contract.js";

const [server, port] = process.argv.slice(2);
const client = await createClient({ socket: address(server) }).connect();

express()
  .use(session({ store: new RedisStore({ client }), secret: randomUUID(), resave: false, saveUninitialized: false }))
  .get("/login", (request, response) => {
    request.session.user = "ada";
    response.send(request.sessionID);
  })
  .get("/read", ({ session }, response) => response.send(session.user))
  .get("/write", ({ session }, response) => {
    if (session.user) session.visits = (session.visits ?? 0) + 1;
    response.send(session.user);
  })
  .listen(Number(port), "127.0.0.1");
