package recorder;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.StringJoiner;
import org.apache.hadoop.io.BinaryComparable;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.util.VersionInfo;

/** A tab-separated file. Byte arrays are written in hexadecimal. */
final class Recording {
  private final StringBuilder text = new StringBuilder();

  Recording(String columns) {
    text.append("# Recorded from Hadoop " + VersionInfo.getVersion() + " by scripts/record-protocol.\n");
    text.append("# " + columns + "\n");
  }

  void add(Object... fields) {
    StringJoiner line = new StringJoiner("\t", "", "\n");
    for (Object field : fields) {
      line.add(field instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : field.toString());
    }
    text.append(line);
  }

  void save(String folder, String name) throws IOException {
    Files.writeString(Path.of(folder, name + ".tsv"), text, StandardCharsets.UTF_8);
  }

  /** Printable ASCII as it is, and any other byte as \xNN. */
  static String quote(byte[] bytes) {
    StringBuilder quoted = new StringBuilder("\"");
    for (byte b : bytes) {
      quoted.append(b >= ' ' && b <= '~' && b != '"' && b != '\\' ? "" + (char) b : String.format("\\x%02x", b));
    }
    return quoted.append('"').toString();
  }

  /** What a Pipes string holds for this value. */
  static byte[] wireBytes(Writable value) throws IOException {
    if (value instanceof BinaryComparable bare) {
      return Arrays.copyOf(bare.getBytes(), bare.getLength());
    }
    DataOutputBuffer buffer = new DataOutputBuffer();
    value.write(buffer);
    return Arrays.copyOf(buffer.getData(), buffer.getLength());
  }
}
