package clients;

import java.util.List;

/** A library's cluster client, connected through one node. */
interface ClusterProgram extends Failover.Writer {
  /** Three shards with equal shares have one of these names each. */
  List<String> ONE_FOR_EACH_SHARD = List.of("a", "b", "c");

  String INCREMENT = "return redis.call('INCR', KEYS[1])";

  /** Runs the checks that Redis Cluster passes too. */
  void check() throws Exception;

  /** Sends LEASE and ONCE to each shard, through the library's generic call. */
  void checkLeases() throws Exception;
}
