package clients;

import java.util.Arrays;
import java.util.List;

/** Picks a program and a mode from the command line. */
public final class Main {
  private static final String USAGE =
      """
      usage: run.sh jedis|lettuce|redisson|spring-data|spring-session check HOST:PORT
             run.sh jedis|lettuce|spring-data leases HOST:PORT
             run.sh jedis|lettuce|redisson failover MASTER-NAME HOST:PORT,... CLIENT-NAME
             run.sh jedis|lettuce cluster|cluster-leases HOST:PORT
             run.sh jedis|lettuce cluster-writes HOST:PORT PREFIX
             run.sh spring-session serve HOST:PORT HTTP-PORT
             run.sh jedis snippet HOST:PORT REQUEST-ID...""";

  /** Exits explicitly, since the libraries' threads would keep the JVM alive. */
  public static void main(String[] args) {
    try {
      run(args);
      System.exit(0);
    } catch (UsageException e) {
      System.err.println(e.getMessage() + "\n" + USAGE);
      System.exit(2);
    } catch (Throwable e) {
      e.printStackTrace();
      System.exit(1);
    }
  }

  private static void run(String[] args) throws Exception {
    if (args.length == 3 && args[1].equals("check")) {
      check(args[0], Address.parse(args[2]));
    } else if (args.length == 3 && args[1].equals("leases")) {
      leases(args[0], Address.parse(args[2]));
    } else if (args.length == 4 && args[0].equals("spring-session") && args[1].equals("serve")) {
      SpringSessionApp.serve(Address.parse(args[2]), Integer.parseInt(args[3]));
    } else if (args.length >= 4 && args[0].equals("jedis") && args[1].equals("snippet")) {
      Snippet.run(Address.parse(args[2]), List.of(args).subList(3, args.length));
    } else if (args.length == 5 && args[1].equals("failover")) {
      var sentinels = Arrays.stream(args[3].split(",", -1)).map(Address::parse).toList();
      Failover.run(writer(args[0], args[2], sentinels, args[4]), "failover");
    } else if (args.length == 3 && args[1].equals("cluster")) {
      cluster(args[0], Address.parse(args[2])).check();
    } else if (args.length == 3 && args[1].equals("cluster-leases")) {
      cluster(args[0], Address.parse(args[2])).checkLeases();
    } else if (args.length == 4 && args[1].equals("cluster-writes")) {
      Failover.run(cluster(args[0], Address.parse(args[2])), args[3]);
    } else {
      throw new UsageException("expected a program, a mode and that mode's arguments");
    }
  }

  private static void check(String program, Address server) throws Exception {
    switch (program) {
      case "jedis" -> JedisProgram.check(server);
      case "lettuce" -> LettuceProgram.check(server);
      case "redisson" -> RedissonProgram.check(server);
      case "spring-data" -> SpringDataProgram.check(server);
      case "spring-session" -> SpringSessionProgram.check(server);
      default -> throw new UsageException("no program is named " + program);
    }
  }

  private static void leases(String program, Address server) throws Exception {
    switch (program) {
      case "jedis" -> Leases.throughJedis(server);
      case "lettuce" -> Leases.throughLettuce(server);
      case "spring-data" -> Leases.throughSpringData(server);
      default -> throw new UsageException("no program named " + program + " has a leases mode");
    }
  }

  private static ClusterProgram cluster(String program, Address seed) {
    return switch (program) {
      case "jedis" -> new JedisClusterProgram(seed);
      case "lettuce" -> new LettuceClusterProgram(seed);
      default -> throw new UsageException("no program named " + program + " has a cluster client");
    };
  }

  private static Failover.Writer writer(
      String program, String master, List<Address> sentinels, String clientName) {
    return switch (program) {
      case "jedis" -> JedisProgram.writer(master, sentinels, clientName);
      case "lettuce" -> LettuceProgram.writer(master, sentinels, clientName);
      case "redisson" -> RedissonProgram.writer(master, sentinels, clientName);
      default -> throw new UsageException("no program named " + program + " has a failover mode");
    };
  }
}
