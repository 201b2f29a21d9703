package clients;

import static clients.Checks.await;
import static clients.Checks.expect;
import static clients.Checks.verify;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.HostAndPort;
import redis.clients.jedis.JedisShardedPubSub;
import redis.clients.jedis.RedisClusterClient;
import redis.clients.jedis.params.SetParams;

/** Jedis, through its cluster client. That has no transactions. */
final class JedisClusterProgram implements ClusterProgram {
  private final RedisClusterClient jedis;

  JedisClusterProgram(Address seed) {
    jedis = RedisClusterClient.create(new HostAndPort(seed.host(), seed.port()));
  }

  @Override
  public void set(String key, String value, Duration lifetime) {
    jedis.set(key, value, new SetParams().ex(lifetime.toSeconds()));
  }

  @Override
  public void check() throws Exception {
    verify("a pipeline over all shards", this::allShards);
    verify("a script on every shard", this::script);
    verify("messages from every shard", this::messages);
  }

  private void allShards() {
    var keys = IntStream.range(0, 100).mapToObj(Integer::toString).toList();
    try (var pipeline = jedis.pipelined()) {
      keys.forEach(key -> pipeline.set(key, key));
    }
    expect("the values", jedis.mget(keys.toArray(String[]::new)), keys);
    expect("the count", jedis.dbSize(), 100L);
    var scanned = jedis.scanIteration(10, "*").collect(new ArrayList<>());
    expect("the keys", scanned.stream().distinct().count(), 100L);
  }

  private void script() {
    String sha = jedis.scriptLoad(INCREMENT);
    for (String key : ONE_FOR_EACH_SHARD) {
      expect(key, jedis.evalsha(sha, List.of(key), List.of()), 1L);
    }
  }

  private void messages() throws InterruptedException {
    for (String channel : ONE_FOR_EACH_SHARD) {
      var heard = new CopyOnWriteArrayList<String>();
      var listener =
          new JedisShardedPubSub() {
            @Override
            public void onSMessage(String from, String message) {
              heard.add(message);
            }
          };
      new Thread(() -> jedis.ssubscribe(listener, channel)).start();
      await("the subscription", listener::isSubscribed);
      expect("the receivers", jedis.spublish(channel, "sharded"), 1L);
      await("the message", () -> heard.contains("sharded"));
    }
  }

  @Override
  public void checkLeases() throws Exception {
    verify(
        "LEASE and ONCE find their shards",
        () -> {
          for (String tag : ONE_FOR_EACH_SHARD) {
            String prefix = "{" + tag + "}";
            var lease = new CommandArguments("LEASE"::getBytes).add("ACQUIRE").key(prefix + "lease");
            expect("a token", jedis.executeCommand(lease.add("me").add(600000)) instanceof Long, true);
            var once = new CommandArguments("ONCE"::getBytes).key(prefix + "request").add(600000);
            once.add("INCR").key(prefix + "paid");
            expect("the first", jedis.executeCommand(once), 1L);
            expect("the repeat", jedis.executeCommand(once), 1L);
          }
        });
  }
}
