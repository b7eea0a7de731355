package org.hyperpipes;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.SecureRandom;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.TaskAttemptContext;
import org.apache.hadoop.mapred.TaskLog;
import org.apache.hadoop.mapreduce.security.TokenCache;
import org.apache.hadoop.mapreduce.security.token.JobTokenIdentifier;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.token.Token;

/** Supplies what Pipes needs and Hadoop's local job runner lacks. */
final class LocalMode {
  /** Where Pipes looks for the program: it is the first of the list. */
  static final String LOCAL_FILES = "mapreduce.job.cache.local.files";

  private LocalMode() {}

  static boolean isOn(Configuration conf) {
    return conf.get("mapreduce.framework.name", "local").equals("local");
  }

  /** Gives a task its job token, its log folder, and a path to the program that a shell understands. */
  static synchronized void repair(TaskAttemptContext context) throws IOException {
    JobConf job = context.getJobConf();
    Credentials credentials = job.getCredentials();
    if (TokenCache.getJobToken(credentials) == null) {
      byte[] secret = new byte[32];
      new SecureRandom().nextBytes(secret);
      TokenCache.setJobToken(new Token<JobTokenIdentifier>(new byte[0], secret, new Text(), new Text()), credentials);
    }
    Files.createDirectories(
        TaskLog.getTaskLogFile(context.getTaskAttemptID(), false, TaskLog.LogName.STDERR).toPath().getParent());
    String[] files = job.getStrings(LOCAL_FILES);
    if (files != null && files[0].startsWith("file:")) {
      files[0] = URI.create(files[0]).getPath();
      job.setStrings(LOCAL_FILES, files);
    }
  }

  /** The local job runner logs a failure's cause, and tells no one else, only after it has reported the failure. */
  static void awaitLog() throws InterruptedException {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getClass().getName().equals("org.apache.hadoop.mapred.LocalJobRunner$Job")) {
        thread.join();
      }
    }
  }

  /**
   * The local file system, with modes that always let the owner write: every task rewrites one secret file and marks
   * it read-only, which fails the next task. It also spares a `chmod` process for each file.
   */
  public static final class Disk extends LocalFileSystem {
    /** Hadoop makes the instance. */
    public Disk() {
      super(new RawLocalFileSystem() {
        @Override
        public void setPermission(Path path, FsPermission mode) throws IOException {
          String owner = mode.getUserAction().or(FsAction.WRITE).SYMBOL;
          String modes = owner + mode.getGroupAction().SYMBOL + mode.getOtherAction().SYMBOL;
          Files.setPosixFilePermissions(pathToFile(path).toPath(), PosixFilePermissions.fromString(modes));
        }
      });
    }
  }
}
