package clients;

import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;

/** Writes numbered keys through one client, and prints which writes were acknowledged. */
final class Failover {
  private static final Duration LIFETIME = Duration.ofMinutes(10);

  interface Writer {
    /** Returns only if the server acknowledged the write. */
    void set(String key, String value, Duration lifetime);
  }

  /** Returns when standard input closes, even if the library is still holding a write back. */
  static void run(Writer writer, String prefix) throws IOException {
    var thread = new Thread(() -> writeForever(writer, prefix), "writer");
    thread.setDaemon(true);
    thread.setUncaughtExceptionHandler(
        (t, e) -> {
          e.printStackTrace();
          System.exit(1);
        });
    thread.start();
    System.in.transferTo(OutputStream.nullOutputStream());
  }

  private static void writeForever(Writer writer, String prefix) {
    for (long n = 1; ; n++) {
      try {
        writer.set(prefix + ":" + n, Long.toString(n), LIFETIME);
        System.out.println("ack " + n);
      } catch (RuntimeException e) {
        System.out.println("err " + n + " " + e.toString().replaceAll("\\s+", " "));
      }
      try {
        Thread.sleep(5);
      } catch (InterruptedException e) {
        return;
      }
    }
  }
}
