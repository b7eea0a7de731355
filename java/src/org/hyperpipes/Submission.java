package org.hyperpipes;

import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.JobClient;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.JobStatus;
import org.apache.hadoop.mapred.RunningJob;
import org.apache.hadoop.mapred.TaskAttemptID;
import org.apache.hadoop.mapred.TaskCompletionEvent;
import org.apache.hadoop.mapred.TaskReport;
import org.apache.hadoop.mapred.pipes.Submitter;
import org.apache.hadoop.mapreduce.JobSubmissionFiles;

/** Submits one job through Hadoop's own Submitter, and sends its course to Rust as events. */
final class Submission {
  private static final long LOCAL_POLL_MILLIS = 10;
  private static final long CLUSTER_POLL_MILLIS = 250;

  private final JobConf job;
  private final DataOutputStream out;
  private final Set<String> reported = new HashSet<>();
  private volatile boolean abandoned;
  private Reports reports;
  /** Null in local mode. */
  private JobClient client;

  Submission(JobConf job, DataOutputStream out) {
    this.job = job;
    this.out = out;
  }

  /**
   * Runs the job with `program` as `link`. Failed attempts' replay files go under `replays`.
   * The job is killed when `control` closes, so it never outlives the command.
   */
  void run(String program, String link, File replays, InputStream control) throws IOException, InterruptedException {
    Thread listener = new Thread(() -> awaitClose(control), "hyperpipes control");
    listener.setDaemon(true);
    listener.start();

    Path folder = new Path(stagingArea(), "hyperpipes-" + UUID.randomUUID());
    FileSystem system = folder.getFileSystem(job);
    system.mkdirs(folder, new FsPermission((short) 0700));
    job.set(Reports.FOLDER, folder.toString());
    reports = Reports.of(job);
    boolean mayBeRunning = false;
    try {
      Path executable = new Path(program);
      if (!LocalMode.isOn(job) && program.startsWith("file:")) {
        executable = new Path(folder, "bin/" + executable.getName());
        system.copyFromLocalFile(new Path(program), executable);
      }
      Submitter.setExecutable(job, withLink(executable.toUri(), link));
      RunningJob running = Submitter.jobSubmit(job);
      mayBeRunning = true;
      send("submitted", running.getID(), LocalMode.isOn(job) ? "" : running.getTrackingURL());
      JobStatus status = follow(running);
      mayBeRunning = false;
      conclude(running, status, replays);
    } finally {
      if (!mayBeRunning) {
        system.delete(folder, true);
      }
    }
  }

  private Path stagingArea() throws IOException, InterruptedException {
    if (LocalMode.isOn(job)) {
      return new Path(new File("").getAbsoluteFile().toURI());
    }
    client = new JobClient(job);
    return JobSubmissionFiles.getStagingDir(client.getClusterHandle(), job);
  }

  private static String withLink(URI uri, String link) throws IOException {
    try {
      return new URI(uri.getScheme(), uri.getAuthority(), uri.getPath(), null, link).toString().replace(",", "%2C");
    } catch (URISyntaxException cause) {
      throw new IOException(cause);
    }
  }

  private void awaitClose(InputStream control) {
    try {
      control.read();
    } catch (IOException closed) {
      // That is a close too.
    }
    abandoned = true;
  }

  private JobStatus follow(RunningJob running) throws IOException, InterruptedException {
    boolean killed = false;
    for (int seen = 0; ; Thread.sleep(LocalMode.isOn(job) ? LOCAL_POLL_MILLIS : CLUSTER_POLL_MILLIS)) {
      if (abandoned && !killed) {
        running.killJob();
        killed = true;
      }
      boolean complete = running.isComplete();
      JobStatus status = running.getJobStatus();
      // The local job runner says that a phase is whole each time one of its tasks ends.
      float map = status.getMapProgress();
      float reduce = status.getReduceProgress();
      if (complete || !LocalMode.isOn(job) || (reduce > 0 ? reduce : map) < 1) {
        send("progress", map, reduce);
      }
      // A job that waits in the queue has no application master to ask.
      TaskCompletionEvent[] events = {};
      while (status.getRunState() != JobStatus.PREP && (events = running.getTaskCompletionEvents(seen)).length > 0) {
        seen += events.length;
        for (TaskCompletionEvent event : events) {
          TaskCompletionEvent.Status end = event.getTaskStatus();
          if (end == TaskCompletionEvent.Status.FAILED || end == TaskCompletionEvent.Status.TIPFAILED) {
            sendFailure(running, event.getTaskAttemptId().toString(), event.getTaskTrackerHttp());
          }
        }
      }
      if (complete) {
        return status;
      }
    }
  }

  private void conclude(RunningJob running, JobStatus status, File replays) throws IOException, InterruptedException {
    boolean succeeded = status.getRunState() == JobStatus.SUCCEEDED;
    if (!succeeded) {
      LocalMode.awaitLog();
    }
    Map<String, String> lastFailures = new HashMap<>();
    for (String attempt : reports.list("failed")) {
      // The attempt that fails a job gets no event.
      if (status.getRunState() == JobStatus.FAILED) {
        sendFailure(running, attempt, "");
      }
      if (reported.contains(attempt)) {
        lastFailures.put(TaskAttemptID.forName(attempt).getTaskID().toString(), attempt);
      }
    }
    for (String attempt : lastFailures.values()) {
      File to = new File(replays, attempt);
      if (Submitter.getKeepCommandFile(job) && to.mkdirs() && reports.fetchReplay(attempt, to, job)) {
        send("replay", attempt);
      }
    }
    if (succeeded) {
      sendStdout();
      sendCounters(running.getCounters());
      sendLoads(running);
    }
    send("ended", JobStatus.getJobRunState(status.getRunState()), status.getFailureInfo());
  }

  private void sendFailure(RunningJob running, String attempt, String node) throws IOException {
    if (reported.add(attempt)) {
      Frame report = reports.failure(attempt);
      if (report == null) {
        report = Frame.of(node.replaceAll("^\\w+://|:\\d+$", ""), "", "");
      }
      String[] said = running.getTaskDiagnostics(TaskAttemptID.forName(attempt));
      String diagnostics = said == null ? "" : String.join("\n", said);
      send("failure", attempt, report.text(0), report.text(1), report.bytes(2), diagnostics);
    }
  }

  private void sendStdout() throws IOException {
    byte[] buffer = new byte[1 << 16];
    for (String task : reports.list("stdout")) {
      try (InputStream in = reports.stdout(task)) {
        for (int count = in.read(buffer); count >= 0; count = in.read(buffer)) {
          send("stdout", Arrays.copyOf(buffer, count));
        }
      }
    }
  }

  private void sendCounters(Counters counters) {
    // With no history server, a finished job's counters can be gone.
    for (Counters.Group group : counters == null ? new Counters() : counters) {
      boolean isHadoops = group.getName().startsWith("org.apache.hadoop.") || group.getName().equals("Shuffle Errors");
      for (Counters.Counter counter : group) {
        if (counter.getValue() != 0 || !isHadoops) {
          send("counter", group.getDisplayName().trim(), counter.getDisplayName(), counter.getValue());
        }
      }
    }
  }

  private void sendLoads(RunningJob running) throws IOException {
    if (LocalMode.isOn(job)) {
      Attempt.LOADS.values().forEach(load -> send("load", load));
    } else if (job.getNumReduceTasks() > 1) {
      for (TaskReport report : client.getReduceTaskReports(running.getID())) {
        send("load", report.getCounters().findCounter(Attempt.LOAD_GROUP, Attempt.LOAD_COUNTER).getValue());
      }
    }
  }

  private void send(Object... event) {
    try {
      Frame.of(event).write(out);
    } catch (IOException gone) {
      abandoned = true;
    }
  }
}
