package clients;

import java.util.List;
import java.util.UUID;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.RedisClient;
import redis.clients.jedis.UnifiedJedis;

/** Runs the Java block of docs/recipes.md. */
final class Snippet {
  // Jedis
  static Object call(UnifiedJedis r, String command, Object... args) {
    return r.executeCommand(new CommandArguments(command::getBytes).addObjects(args));
  }

  static long reward(UnifiedJedis r, String user, String request) {
    var rate = (List<?>) call(r, "CL.THROTTLE", "rate:" + user, 4, 10, 3600);
    if (rate.get(0).equals(1L)) throw new IllegalStateException("too many requests");
    String lock = "lock:" + user, owner = UUID.randomUUID().toString();
    var token = call(r, "LEASE", "ACQUIRE", lock, owner, 30000, "BLOCK", 500);
    if (token == null) throw new IllegalStateException("locked");
    try {
      return (Long) call(r, "ONCE", "request:" + request, 600000, "FENCED", lock, token, "INCRBY", "points:" + user, 5);
    } finally {
      call(r, "LEASE", "RELEASE", lock, owner);
    }
  }

  static void run(Address server, List<String> requests) {
    try (var r = RedisClient.create(server.host(), server.port())) {
      for (String request : requests) {
        try {
          System.out.println(reward(r, "ada", request));
        } catch (IllegalStateException e) {
          System.out.println(e.getMessage());
        }
      }
    }
  }
}
