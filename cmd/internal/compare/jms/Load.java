import jakarta.jms.*;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.apache.qpid.jms.JmsConnectionFactory;

/**
 * Load URL QUEUE PRODUCERS WINDOW WARMUP_MS TIME_MS sends persistent messages of 1 KiB to one consumer, checks
 * that each comes once, intact and in its producer's order, and prints a line of JSON as `troupe bench` does.
 */
public class Load implements MessageListener, CompletionListener {
  static final int SIZE = 1024, STAMP = 12, LEAD = 10_000, ACK_RUN = 256;
  static final byte[] PATTERN = new byte[SIZE];

  final long[] sent, received;
  final int window;
  final Semaphore unconfirmed, lead = new Semaphore(LEAD);
  final CountDownLatch ended = new CountDownLatch(1);
  final byte[] arrived = new byte[SIZE];
  long total;

  Load(int producers, int window) {
    sent = new long[producers];
    received = new long[producers];
    this.window = window;
    unconfirmed = new Semaphore(window);
  }

  public static void main(String[] args) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, cause) -> fail(cause));
    new Random(1).nextBytes(PATTERN);
    String result = "";
    for (String millis : List.of(args[4], args[5])) {
      result = new Load(Integer.parseInt(args[2]), Integer.parseInt(args[3])).run(new JmsConnectionFactory(args[0]), args[1], Long.parseLong(millis));
    }
    System.out.println(result);
  }

  static void fail(Throwable cause) {
    System.err.println(cause);
    Runtime.getRuntime().halt(1);
  }

  String run(ConnectionFactory factory, String name, long millis) throws Exception {
    List<Connection> connections = new ArrayList<>();
    List<Session> sessions = new ArrayList<>();
    for (int i = 0; i <= sent.length; i++) {
      Connection connection = factory.createConnection();
      connection.setExceptionListener(Load::fail);
      connection.start();
      connections.add(connection);
      sessions.add(connection.createSession(Session.CLIENT_ACKNOWLEDGE));
    }
    Queue queue = sessions.get(0).createQueue(name);
    MessageConsumer consumer = sessions.get(sent.length).createConsumer(queue);
    consumer.setMessageListener(this);
    List<MessageProducer> producers = new ArrayList<>();
    for (int i = 0; i < sent.length; i++) {
      MessageProducer producer = sessions.get(i).createProducer(queue);
      producer.setDisableMessageID(true);
      producer.setDisableMessageTimestamp(true);
      producers.add(producer);
    }

    long began = System.nanoTime();
    List<Thread> threads = new ArrayList<>();
    for (int i = 0; i < sent.length; i++) {
      int number = i;
      threads.add(new Thread(() -> produce(number, sessions.get(number), producers.get(number), began + millis * 1_000_000)));
      threads.get(i).start();
    }
    for (Thread thread : threads) thread.join();
    unconfirmed.acquire(window);
    producers.get(0).send(sessions.get(0).createTextMessage("end"));
    ended.await();
    consumer.close();
    double seconds = (System.nanoTime() - began) / 1e9;

    for (Connection connection : connections) connection.close();
    if (!Arrays.equals(sent, received)) throw new AssertionError("messages are lost: " + Arrays.toString(sent) + " were confirmed, and " + Arrays.toString(received) + " came");
    return String.format(Locale.ROOT, "{\"ok\":true,\"messages\":%d,\"size_bytes\":%d,\"seconds\":%.2f,\"msgs_per_s\":%.0f}", total, SIZE, seconds, total / seconds);
  }

  void produce(int number, Session session, MessageProducer producer, long endNanos) {
    byte[] body = PATTERN.clone();
    try {
      do {
        lead.acquire();
        ByteBuffer.wrap(body).putInt(number).putLong(sent[number]++);
        BytesMessage message = session.createBytesMessage();
        message.writeBytes(body);
        if (window == 1) {
          producer.send(message);
        } else {
          unconfirmed.acquire();
          producer.send(message, this);
        }
      } while (System.nanoTime() < endNanos);
    } catch (JMSException | InterruptedException cause) {
      fail(cause);
    }
  }

  @Override
  public void onCompletion(Message message) {
    unconfirmed.release();
  }

  @Override
  public void onException(Message message, Exception cause) {
    fail(cause);
  }

  @Override
  public void onMessage(Message message) {
    try {
      if (!(message instanceof BytesMessage bytes)) {
        message.acknowledge();
        ended.countDown();
        return;
      }
      if (bytes.getBodyLength() != SIZE || bytes.readBytes(arrived) != SIZE || !Arrays.equals(arrived, STAMP, SIZE, PATTERN, STAMP, SIZE)) {
        throw new AssertionError("a message is damaged");
      }
      ByteBuffer stamp = ByteBuffer.wrap(arrived);
      if (received[stamp.getInt()]++ != stamp.getLong()) throw new AssertionError("a message is lost, repeated or out of order");
      if (++total % ACK_RUN == 0) {
        message.acknowledge();
        lead.release(ACK_RUN);
      }
    } catch (Throwable cause) {
      fail(cause);
    }
  }
}
