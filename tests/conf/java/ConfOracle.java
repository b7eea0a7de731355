import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.Map;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.mapred.JobConf;

/** Answers tab-separated questions with what Hadoop's own Configuration does. */
public final class ConfOracle {
  private ConfOracle() {}

  public static void main(String[] arguments) throws IOException, ReflectiveOperationException {
    // These classes register the old names.
    new JobConf();
    HdfsConfiguration.init();
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = in.readLine(); line != null; line = in.readLine()) {
      String[] fields = line.split("\t");
      System.out.println(fields[0].equals("renamed") ? renamed() : get(fields));
    }
  }

  /** A key, then the files to load: gives the value in hex, or "unset" or "refused". */
  private static String get(String[] fields) {
    Configuration conf = new Configuration(false);
    for (int index = 2; index < fields.length; index++) {
      conf.addResource(new Path(fields[index]));
    }
    try {
      String value = conf.get(fields[1]);
      return value == null ? "unset" : HexFormat.of().formatHex(value.getBytes(StandardCharsets.UTF_8));
    } catch (RuntimeException refused) {
      return "refused";
    }
  }

  /** Every old=new pair. Hadoop has no public list of them. */
  private static String renamed() throws ReflectiveOperationException {
    Object context = ((AtomicReference<?>) field(Configuration.class, null, "deprecationContext")).get();
    Method getter = context.getClass().getDeclaredMethod("getDeprecatedKeyMap");
    getter.setAccessible(true);
    StringJoiner pairs = new StringJoiner("\t");
    for (Map.Entry<?, ?> entry : ((Map<?, ?>) getter.invoke(context)).entrySet()) {
      String[] names = (String[]) field(entry.getValue().getClass(), entry.getValue(), "newKeys");
      pairs.add(entry.getKey() + "=" + names[0]);
    }
    return pairs.toString();
  }

  private static Object field(Class<?> type, Object owner, String name) throws ReflectiveOperationException {
    Field field = type.getDeclaredField(name);
    field.setAccessible(true);
    return field.get(owner);
  }
}
