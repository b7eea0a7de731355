package recorder;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableUtils;

/** The child's end of a socket to Hadoop. It notes every byte, and shares no code with the Rust library. */
final class Child {
  /** By code: the name, then a letter for each field. N is a number, S a string, and L a counted list of strings. */
  private static final String[] DOWN = {
    "START N", "SET_JOB_CONF L", "SET_INPUT_TYPES SS", "RUN_MAP SNN", "MAP_ITEM SS", "RUN_REDUCE NN", "REDUCE_KEY S",
    "REDUCE_VALUE S", "CLOSE ", "ABORT ", "AUTHENTICATION_REQ SS",
  };
  private static final Map<String, Integer> UP = Map.of(
      "OUTPUT", 50, "PARTITIONED_OUTPUT", 51, "STATUS", 52, "PROGRESS", 53, "DONE", 54, "REGISTER_COUNTER", 55,
      "INCREMENT_COUNTER", 56, "AUTHENTICATION_RESP", 57);

  /** A message from Hadoop. */
  record Message(String name, List<Object> fields) {
    byte[] bytes(int index) {
      return (byte[]) fields.get(index);
    }
  }

  private final Socket socket;
  private final Recording recording;
  private final ByteArrayOutputStream received = new ByteArrayOutputStream();
  private final DataInputStream in;

  Child(Socket socket, Recording recording) throws IOException {
    this.socket = socket;
    this.recording = recording;
    in = new DataInputStream(new FilterInputStream(socket.getInputStream()) {
      @Override
      public int read() throws IOException {
        int next = super.read();
        received.write(next);
        return next;
      }
    });
  }

  Message receive() throws IOException {
    String[] layout = DOWN[WritableUtils.readVInt(in)].split(" ", -1);
    List<Object> fields = new ArrayList<>();
    for (char kind : layout[1].toCharArray()) {
      for (int count = kind == 'L' ? WritableUtils.readVInt(in) : 1; count > 0; count--) {
        fields.add(kind == 'N' ? WritableUtils.readVLong(in) : string());
      }
    }
    note("down", layout[0], fields, received.toByteArray());
    received.reset();
    return new Message(layout[0], fields);
  }

  private byte[] string() throws IOException {
    byte[] bytes = new byte[WritableUtils.readVInt(in)];
    for (int index = 0; index < bytes.length; index++) {
      bytes[index] = in.readByte();
    }
    return bytes;
  }

  /** Sends numbers as vints, a Float as four bytes, and anything else as a string. */
  void send(String name, Object... values) throws IOException {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(bytes);
    WritableUtils.writeVInt(out, UP.get(name));
    List<Object> fields = new ArrayList<>();
    for (Object value : values) {
      if (value instanceof Float fraction) {
        out.writeFloat(fraction);
        fields.add(value);
      } else if (value instanceof Number number) {
        WritableUtils.writeVLong(out, number.longValue());
        fields.add(value);
      } else {
        byte[] string = value instanceof Writable writable
            ? Recording.wireBytes(writable)
            : value.toString().getBytes(StandardCharsets.UTF_8);
        WritableUtils.writeVInt(out, string.length);
        out.write(string);
        fields.add(string);
      }
    }
    note("up", name, fields, bytes.toByteArray());
    bytes.writeTo(socket.getOutputStream());
  }

  private void note(String direction, String name, List<Object> fields, byte[] bytes) {
    StringJoiner text = new StringJoiner(" ").add(name);
    fields.forEach(field -> text.add(field instanceof byte[] string ? Recording.quote(string) : field.toString()));
    recording.add(direction, text, bytes);
  }
}
