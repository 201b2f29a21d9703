package clients;

import static clients.Checks.expect;
import static clients.Checks.verify;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.CommandOutput;
import io.lettuce.core.output.IntegerOutput;
import io.lettuce.core.output.StatusOutput;
import io.lettuce.core.protocol.CommandArgs;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.springframework.data.redis.connection.lettuce.LettuceConnection;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import redis.clients.jedis.CommandArguments;

/**
 * Commands for which the libraries have no methods, each sent through a library's generic call.
 *
 * @param lease sends LEASE with the arguments that spaces separate
 * @param governed sends MULTI, a governing command, INCR of a key and EXEC, and returns the replies
 */
record Leases(Function<String, Long> lease, BiFunction<String, String, List<?>> governed) {
  static void throughJedis(Address server) throws Exception {
    try (var jedis = redis.clients.jedis.RedisClient.create(server.host(), server.port())) {
      new Leases(
              args -> (Long) jedis.executeCommand(forJedis("LEASE " + args)),
              (governor, key) -> {
                try (var transaction = jedis.multi()) {
                  transaction.sendCommand(forJedis(governor));
                  transaction.incr(key);
                  return transaction.exec();
                }
              })
          .check();
    }
  }

  private static CommandArguments forJedis(String line) {
    String[] parts = line.split(" ", 2);
    return new CommandArguments(parts[0]::getBytes).addObjects(List.of(parts[1].split(" ")));
  }

  static void throughLettuce(Address server) throws Exception {
    try (var client = io.lettuce.core.RedisClient.create(server.uri())) {
      var redis = client.connect().sync();
      new Leases(
              args -> dispatch(redis, "LEASE " + args, new IntegerOutput<>(StringCodec.UTF8)),
              (governor, key) -> {
                redis.multi();
                dispatch(redis, governor, new StatusOutput<>(StringCodec.UTF8));
                redis.incr(key);
                return redis.exec().stream().toList();
              })
          .check();
    }
  }

  private static <T> T dispatch(
      io.lettuce.core.api.sync.RedisCommands<String, String> redis,
      String line,
      CommandOutput<String, String, T> output) {
    String[] parts = line.split(" ", 2);
    var args = new CommandArgs<>(StringCodec.UTF8).addValues(parts[1].split(" "));
    return redis.dispatch(parts[0]::getBytes, output, args);
  }

  static void throughSpringData(Address server) throws Exception {
    var factory = new LettuceConnectionFactory(server.host(), server.port());
    factory.start();
    try (var redis = (LettuceConnection) factory.getConnection()) {
      new Leases(
              args ->
                  (Long)
                      redis.execute(
                          "LEASE", new IntegerOutput<>(ByteArrayCodec.INSTANCE), words(args)),
              (governor, key) -> {
                String[] parts = governor.split(" ", 2);
                redis.multi();
                redis.execute(parts[0], words(parts[1]));
                redis.stringCommands().incr(key.getBytes());
                return redis.exec();
              })
          .check();
    }
  }

  private static byte[][] words(String text) {
    return Arrays.stream(text.split(" ")).map(String::getBytes).toArray(byte[][]::new);
  }

  private void check() throws Exception {
    verify("a wait for a lease times out", this::timeout);
    verify("ONCE governs a transaction", this::once);
    verify("FENCED governs a transaction", this::fenced);
  }

  private void timeout() {
    lease.apply("ACQUIRE held a 600000");
    expect("the wait", lease.apply("ACQUIRE held b 600000 BLOCK 20"), null);
  }

  private void once() {
    expect("the first EXEC", increment("ONCE request 600000", "paid"), List.of("OK", 1L));
    expect("the second EXEC", increment("ONCE request 600000", "paid"), List.of("OK", 1L));
  }

  private void fenced() {
    String stale = "FENCED lock " + lease.apply("ACQUIRE lock a 600000");
    expect("the holder's EXEC", increment(stale, "fenced"), List.of("OK", 1L));
    expect("LEASE RELEASE", lease.apply("RELEASE lock a"), 1L);
    expect("the error's code", refusal(() -> increment(stale, "fenced")).split(" ")[0], "STALE");

    String current = "FENCED lock " + lease.apply("ACQUIRE lock b 600000");
    expect("the next holder's EXEC", increment(current, "fenced"), List.of("OK", 2L));
  }

  private List<Object> increment(String governor, String key) {
    return governed.apply(governor, key).stream()
        .<Object>map(reply -> reply instanceof byte[] text ? new String(text, UTF_8) : reply)
        .toList();
  }

  /** Returns the message of the innermost cause of what the call throws. */
  private static String refusal(Runnable call) {
    try {
      call.run();
    } catch (RuntimeException e) {
      Throwable cause = e;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      return cause.getMessage();
    }
    throw new AssertionError("a stale token was accepted");
  }
}
