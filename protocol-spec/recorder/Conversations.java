package recorder;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.InputFormat;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.LineRecordReader;
import org.apache.hadoop.mapred.MapRunnable;
import org.apache.hadoop.mapred.OutputCollector;
import org.apache.hadoop.mapred.Partitioner;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.Reducer;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapreduce.security.TokenCache;
import org.apache.hadoop.mapreduce.security.token.JobTokenIdentifier;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * Runs Hadoop's own PipesMapRunner and PipesReducer against a scripted child, over a real socket. The jobs have no
 * default settings, so that the bytes need no editing to be free of this machine's names.
 */
public final class Conversations {
  private static final byte[] SECRET = {0, (byte) 0xff, '\n'};
  private static final Path PORT_FILE = Path.of("port");
  private static final byte[] LINES = "to be or\r\n\nnot to be caf\u00e9\n".getBytes(StandardCharsets.UTF_8);

  private interface Script {
    void run(Child child) throws IOException;
  }

  private interface Task {
    void run(Conversations conversation) throws Exception;
  }

  private final JobConf job = new JobConf(false);
  private final Counters counters = new Counters();
  /** What Hadoop made of the child's messages. */
  private final List<String> effects = new ArrayList<>();

  private Conversations() {
    job.set("mapreduce.job.cache.local.files", "./child");
    job.set("mapreduce.pipes.executable.interpretor", "sh");
    job.set("mapreduce.pipes.isjavarecordreader", "true");
    job.set("mapreduce.pipes.isjavarecordwriter", "true");
    job.set("mapreduce.task.partition", "1");
    job.set("hyperpipes.shuffle.packed", "false");
    job.set("unexpanded", "${user.home}");
    job.setNumReduceTasks(2);
    job.setMapOutputKeyClass(Text.class);
    job.setMapOutputValueClass(LongWritable.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(LongWritable.class);
    Token<JobTokenIdentifier> token = new Token<>(new byte[0], SECRET, new Text(), new Text());
    TokenCache.setJobToken(token, job.getCredentials());
  }

  /** Takes the folder to write to. */
  public static void main(String[] arguments) throws Exception {
    String folder = arguments[0];
    System.setProperty("yarn.app.container.log.dir", ".");
    Files.writeString(Path.of("child"), "printenv mapreduce_pipes_command_port >port.new && mv port.new port\n");
    record(Conversations::map, Conversations::countWords).save(folder, "map-words");
    record(Conversations::partitionedMap, Conversations::partition).save(folder, "map-partitioned");
    record(Conversations::nativeMap, Conversations::readNatively).save(folder, "map-native-reader");
    record(task -> task.reduce("be", "café", "to"), Conversations::sum).save(folder, "reduce-sums");
    record(Conversations::reduce, Conversations::sum).save(folder, "reduce-no-input");
    record(Conversations::abortedReduce, Conversations::sum).save(folder, "reduce-aborted");
  }

  private static Recording record(Task task, Script script) throws Exception {
    Recording recording = new Recording("direction, message, bytes; then what Hadoop did. The secret is 00 ff 0a.");
    Conversations conversation = new Conversations();
    Files.deleteIfExists(Path.of("jobTokenPassword"));
    Files.deleteIfExists(Path.of(".jobTokenPassword.crc"));
    FutureTask<Void> child = new FutureTask<>(asChild(script, recording));
    Thread thread = new Thread(child);
    thread.setDaemon(true);
    thread.start();
    task.run(conversation);
    child.get();
    conversation.effects.forEach(effect -> recording.add("hadoop", effect));
    conversation.counters.forEach(group -> group.forEach(counter ->
        recording.add("hadoop", "counted " + group.getName() + " " + counter.getName() + " " + counter.getValue())));
    return recording;
  }

  /** The program that Hadoop starts only passes its port on to this thread. */
  private static Callable<Void> asChild(Script script, Recording recording) {
    return () -> {
      while (!Files.exists(PORT_FILE)) {
        Thread.sleep(10);
      }
      int port = Integer.parseInt(Files.readString(PORT_FILE).trim());
      Files.delete(PORT_FILE);
      try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
        Child child = new Child(socket, recording);
        child.send("AUTHENTICATION_RESP", Vectors.digest(SECRET, text(child.receive().bytes(0))));
        script.run(child);
      }
      return null;
    };
  }

  private static String text(byte[] bytes) {
    return new String(bytes, StandardCharsets.UTF_8);
  }

  private static void countWords(Child child) throws IOException {
    Map<Text, Long> counts = new TreeMap<>();
    for (Child.Message next = child.receive(); !next.name().equals("CLOSE"); next = child.receive()) {
      if (next.name().equals("MAP_ITEM")) {
        Stream<String> words = Stream.of(text(next.bytes(1)).split(" ")).filter(word -> !word.isEmpty());
        words.forEach(word -> counts.merge(new Text(word), 1L, Long::sum));
      }
    }
    child.send("REGISTER_COUNTER", 0, "WORDCOUNT", "INPUT_WORDS");
    for (Map.Entry<Text, Long> count : counts.entrySet()) {
      child.send("OUTPUT", count.getKey(), new LongWritable(count.getValue()));
    }
    child.send("INCREMENT_COUNTER", 0, counts.values().stream().mapToLong(Long::longValue).sum());
    child.send("DONE");
  }

  private static void partition(Child child) throws IOException {
    receiveUntil(child, "CLOSE");
    child.send("PARTITIONED_OUTPUT", 199, new LongWritable(-1), new BytesWritable(new byte[] {0, (byte) 0xff}));
    child.send("OUTPUT", new LongWritable(1), new BytesWritable(new byte[200]));
    child.send("DONE");
  }

  private static void readNatively(Child child) throws IOException {
    receiveUntil(child, "RUN_MAP");
    child.send("STATUS", "at café");
    child.send("PROGRESS", 0.25f);
    child.send("REGISTER_COUNTER", 0, "Input", "BYTES");
    child.send("INCREMENT_COUNTER", 0, 5L << 40);
    child.send("INCREMENT_COUNTER", 0, -300);
    child.send("OUTPUT", new Text(), new LongWritable(7));
    child.send("DONE");
  }

  private static void sum(Child child) throws IOException {
    Text key = null;
    long sum = 0;
    for (Child.Message next = child.receive(); !next.name().equals("ABORT"); next = child.receive()) {
      if (key != null && List.of("REDUCE_KEY", "CLOSE").contains(next.name())) {
        child.send("OUTPUT", key, new LongWritable(sum));
      }
      if (next.name().equals("REDUCE_KEY")) {
        key = new Text(next.bytes(0));
        sum = 0;
      } else if (next.name().equals("REDUCE_VALUE")) {
        sum += ByteBuffer.wrap(next.bytes(0)).getLong();
      } else if (next.name().equals("CLOSE")) {
        child.send("DONE");
        return;
      }
    }
  }

  private static void receiveUntil(Child child, String name) throws IOException {
    while (!child.receive().name().equals(name)) {
      continue;
    }
  }

  private void map() throws Exception {
    map(new LineRecordReader(new ByteArrayInputStream(LINES), 0, LINES.length, Integer.MAX_VALUE));
  }

  private void partitionedMap() throws Exception {
    job.setNumReduceTasks(200);
    job.setMapOutputKeyClass(LongWritable.class);
    job.setMapOutputValueClass(BytesWritable.class);
    job.setOutputKeyClass(LongWritable.class);
    job.setOutputValueClass(BytesWritable.class);
    map();
  }

  private void nativeMap() throws Exception {
    job.set("mapreduce.pipes.isjavarecordreader", "false");
    InputFormat<?, ?> format = hadoops("PipesNonJavaInputFormat");
    map(format.getRecordReader(null, job, null));
  }

  private <K, V> void map(RecordReader<K, V> input) throws Exception {
    job.set("mapreduce.task.attempt.id", "attempt_1_0001_m_000001_0");
    job.set("mapreduce.task.ismap", "true");
    Partitioner<Object, Object> partitioner = hadoops("PipesPartitioner");
    MapRunnable<K, V, Object, Object> runner = hadoops("PipesMapRunner");
    runner.run(input, (key, value) -> effects.add("collected " + describe(key, value) + " into partition "
        + partitioner.getPartition(key, value, job.getNumReduceTasks())), reporter());
  }

  private Reducer<Text, LongWritable, Object, Object> reducer() throws ClassNotFoundException {
    job.set("mapreduce.task.attempt.id", "attempt_1_0001_r_000001_0");
    job.set("mapreduce.task.ismap", "false");
    return hadoops("PipesReducer");
  }

  private void reduce(String... keys) throws Exception {
    OutputCollector<Object, Object> output = (key, value) -> effects.add("collected " + describe(key, value));
    try (Reducer<Text, LongWritable, Object, Object> reducer = reducer()) {
      for (String key : keys) {
        Stream<LongWritable> values = Stream.iterate(1L, value -> value * 300).map(LongWritable::new);
        reducer.reduce(new Text(key), values.limit(key.length()).iterator(), output, reporter());
      }
    }
  }

  private void abortedReduce() throws Exception {
    try (Reducer<Text, LongWritable, Object, Object> reducer = reducer()) {
      Stream<LongWritable> failing = Stream.of(1L, 0L).map(value -> new LongWritable(1 / value));
      reducer.reduce(new Text("be"), failing.iterator(), null, reporter());
    } catch (ArithmeticException planned) {
      effects.add("failed to read its input");
    }
  }

  private static String describe(Object key, Object value) {
    return key.getClass().getSimpleName() + "(" + key + ") " + value.getClass().getSimpleName() + "(" + value + ")";
  }

  /** These classes are private to their package. */
  @SuppressWarnings("unchecked")
  private <T> T hadoops(String name) throws ClassNotFoundException {
    return (T) ReflectionUtils.newInstance(Class.forName("org.apache.hadoop.mapred.pipes." + name), job);
  }

  private Reporter reporter() {
    Class<?>[] interfaces = {Reporter.class};
    return (Reporter) Proxy.newProxyInstance(getClass().getClassLoader(), interfaces, (proxy, method, arguments) -> {
      switch (method.getName()) {
        case "getInputSplit":
          return new FileSplit(new org.apache.hadoop.fs.Path("file:/in/words"), 0, LINES.length, new String[0]);
        case "getCounter":
          return counters.findCounter((String) arguments[0], (String) arguments[1]);
        case "setStatus":
          effects.add("set the status " + arguments[0]);
          return null;
        default:
          return null;
      }
    });
  }
}
