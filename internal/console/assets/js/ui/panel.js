// Panels, and the states that any of them can be in: loading, empty, denied, failed or stale.

import { h } from "../lib/dom.js";
import { timeOfDay } from "../lib/format.js";
import { icon } from "./icons.js";

/**
 * A section with a heading. `about` is a few words beside it.
 *
 * source is what the panel shows: a Poll, or anything else with its data, error and at. content describes source.data,
 * once there is some.
 *
 * needs and wants name parts of the result that the user may lack the right to see. The panel says so in place of its
 * content for those that it needs, and below it for those that it wants.
 */
export function panel({ title, about, source, needs, wants, class: classes }, content) {
  const id = `panel-${title.toLowerCase().replaceAll(" ", "-")}`;
  return h("section.panel", { key: id, "aria-labelledby": id, class: [classes, isStale(source) && "stale"].filter(Boolean).join(" ") },
    h("div.panel-head", null, h("h2", { id }, title), staleMark(source), about && h("p", null, about)),
    body(source, { needs, wants }, content),
  );
}

/** The inside of a panel. */
export function body({ data, error }, { needs = [], wants = [] }, content) {
  if (!data) return error ? failure(error) : loading();
  const denials = (parts) => (data.denied ?? []).filter(({ part }) => parts.includes(part)).map(({ message }) => denied(message));
  if (lacks(data, ...needs)) return denials(needs);
  // The banner already says so if the node is unreachable.
  return [error?.status > 0 && failure(error), content(data), denials(wants)];
}

/** Whether the user lacks the right to any of these parts of a result. */
export const lacks = (data, ...parts) => (data?.denied ?? []).some(({ part }) => parts.includes(part));

const isStale = (source) => Boolean(source.data && source.error);

export function staleMark(source) {
  return isStale(source) && h("span.badge.warning", { title: `From ${timeOfDay(source.at)}` }, "Stale");
}

export function badge(label, kind, picture) {
  return h("span.badge", { class: kind }, picture, label);
}

/** A line with an icon. kind is ok, notice, warning, critical or lock. */
export function note(kind, ...words) {
  return h("p.note", { class: kind }, icon(kind), h("span", null, words));
}

export const denied = (message) => note("lock", message);

function failure(error) {
  if (error.status === 403) return denied(["This user may not see this. ", h("span.detail", null, h("bdi", null, error.message))]);
  return note("warning", h("bdi", null, error.message), error.status !== 400 && " Trying again…");
}

function loading() {
  return h("div.loading", null, h("span.unseen", null, "Loading…"), h("span"), h("span"), h("span"));
}

/** Says that there is nothing to show, and what would change that. commands are for redis-cli. */
export function empty(lead, words, ...commands) {
  return h("div.empty", null,
    h("p", null, h("strong", null, lead), " ", words),
    commands.length > 0 && h("pre.commands", null, commands.map((command) => h("code", null, command))),
  );
}

/** What a database without keys shows. cluster is the ClusterWatch. */
export function noKeys(db, cluster) {
  if (cluster.copyMayLag) return empty("This node's copy has no keys.", "The cluster may have some. This node cannot tell until it has caught up with a leader.");
  if (cluster.shard) return empty("This shard has no keys.", "The others may have some. A client in cluster mode, such as redis-cli -c, sends each key to its shard.");
  return empty(`Database ${db} has no keys yet.`, "Try these in redis-cli, and this page will show them:",
    ...(db === 0 ? [] : [`SELECT ${db}`]),
    "EXPIRY POLICY SET sess: IDLE 1800000",
    "HSET sess:42 user ada",
    "SET code:ada 493817 EX 300",
    "LEASE ACQUIRE lock:report me 60000",
  );
}
