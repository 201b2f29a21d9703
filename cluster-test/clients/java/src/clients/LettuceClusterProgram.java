package clients;

import static clients.Checks.await;
import static clients.Checks.expect;
import static clients.Checks.verify;

import io.lettuce.core.ScanIterator;
import io.lettuce.core.ScriptOutputType;
import io.lettuce.core.SetArgs;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.api.sync.RedisAdvancedClusterCommands;
import io.lettuce.core.codec.StringCodec;
import io.lettuce.core.output.IntegerOutput;
import io.lettuce.core.protocol.CommandArgs;
import io.lettuce.core.protocol.ProtocolKeyword;
import io.lettuce.core.pubsub.RedisPubSubAdapter;
import java.time.Duration;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Lettuce, through its cluster client. That has no transactions. */
final class LettuceClusterProgram implements ClusterProgram {
  private final RedisClusterClient client;
  private final RedisAdvancedClusterCommands<String, String> redis;

  LettuceClusterProgram(Address seed) {
    client = RedisClusterClient.create(seed.uri());
    redis = client.connect().sync();
  }

  @Override
  public void set(String key, String value, Duration lifetime) {
    redis.set(key, value, new SetArgs().ex(lifetime));
  }

  @Override
  public void check() throws Exception {
    verify("MSET and a scan over all shards", this::allShards);
    verify("a script on every shard", this::script);
    verify("messages from every shard", this::messages);
  }

  private void allShards() {
    var values = IntStream.range(0, 100).boxed().collect(Collectors.toMap(i -> "" + i, i -> "v"));
    redis.mset(values);
    expect("the count", redis.dbsize(), 100L);
    var scanned = ScanIterator.scan(redis).stream().collect(Collectors.toSet());
    expect("the keys", scanned, values.keySet());
  }

  private void script() {
    String sha = redis.scriptLoad(INCREMENT);
    for (String key : ONE_FOR_EACH_SHARD) {
      expect(key, redis.<Long>evalsha(sha, ScriptOutputType.INTEGER, key), 1L);
    }
  }

  private void messages() throws InterruptedException {
    var heard = new CopyOnWriteArrayList<String>();
    var subscriber = client.connectPubSub();
    subscriber.addListener(
        new RedisPubSubAdapter<>() {
          @Override
          public void message(String channel, String message) {
            heard.add(channel + " " + message);
          }

          @Override
          public void smessage(String channel, String message) {
            heard.add(channel + " " + message);
          }
        });
    for (String channel : ONE_FOR_EACH_SHARD) {
      subscriber.sync().subscribe(channel);
      redis.publish(channel, "plain");
      await("the message", () -> heard.contains(channel + " plain"));
      subscriber.sync().ssubscribe(channel);
      expect("the receivers", redis.spublish(channel, "sharded"), 1L);
      await("the shard's message", () -> heard.contains(channel + " sharded"));
    }
  }

  @Override
  public void checkLeases() throws Exception {
    verify(
        "LEASE and ONCE find their shards",
        () -> {
          for (String tag : ONE_FOR_EACH_SHARD) {
            String prefix = "{" + tag + "}";
            var lease = args().add("ACQUIRE").addKey(prefix + "lease").add("me").add(600000);
            expect("a token", dispatch(Keyword.LEASE, lease) > 0, true);
            var once = args().addKey(prefix + "request").add(600000);
            once.add("INCR").addKey(prefix + "paid");
            expect("the first", dispatch(Keyword.ONCE, once), 1L);
            expect("the repeat", dispatch(Keyword.ONCE, once), 1L);
          }
        });
  }

  private enum Keyword implements ProtocolKeyword {
    LEASE,
    ONCE;

    @Override
    public byte[] getBytes() {
      return name().getBytes();
    }
  }

  private static CommandArgs<String, String> args() {
    return new CommandArgs<>(StringCodec.UTF8);
  }

  private Long dispatch(Keyword command, CommandArgs<String, String> args) {
    return redis.dispatch(command, new IntegerOutput<>(StringCodec.UTF8), args);
  }
}
