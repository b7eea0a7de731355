package org.hyperpipes;

import java.io.IOException;
import org.apache.hadoop.mapred.FileOutputCommitter;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.JobContext;
import org.apache.hadoop.mapred.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskType;

/**
 * Commits a job's files as Hadoop does, and has the job's executable commit its table. Name it in
 * `mapred.output.committer.class`. It is also the one hook that runs around every attempt.
 */
public class TableOutputCommitter extends FileOutputCommitter {
  /** Set by the plan when the output table's store publishes a job's writes at once. */
  private static final String COMMITS_TABLE = "hyperpipes.plan.commit";

  /** Null in the application master, and unless `hyperpipes submit` started the job. */
  private Attempt attempt;

  /** Hadoop makes the instance. */
  public TableOutputCommitter() {}

  @Override
  public void setupTask(TaskAttemptContext context) throws IOException {
    super.setupTask(context);
    JobConf job = context.getJobConf();
    if (context.getTaskAttemptID().getTaskType() == TaskType.MAP && job.getNumReduceTasks() > 0) {
      // Pipes decodes a map's output with the job's final classes, and its collector then refuses them.
      job.setOutputKeyClass(job.getMapOutputKeyClass());
      job.setOutputValueClass(job.getMapOutputValueClass());
    }
    if (LocalMode.isOn(job)) {
      LocalMode.repair(context);
    }
    attempt = Attempt.watch(context);
  }

  @Override
  public boolean needsTaskCommit(TaskAttemptContext context) throws IOException {
    boolean needed = writesTable(context) || (attempt != null && attempt.printed()) || super.needsTaskCommit(context);
    if (!needed && attempt != null) {
      attempt.succeeded();
    }
    return needed;
  }

  @Override
  public void commitTask(TaskAttemptContext context) throws IOException {
    if (super.needsTaskCommit(context)) {
      super.commitTask(context);
    }
    if (writesTable(context)) {
      settle("commit-attempt", context.getJobConf(), context.getTaskAttemptID());
    }
    if (attempt != null) {
      attempt.succeeded();
    }
  }

  @Override
  public void abortTask(TaskAttemptContext context) throws IOException {
    try {
      if (attempt != null) {
        attempt.failed();
      }
    } finally {
      super.abortTask(context);
      if (writesTable(context)) {
        settle("abort-attempt", context.getJobConf(), context.getTaskAttemptID());
      }
    }
  }

  @Override
  public void commitJob(JobContext context) throws IOException {
    // The table comes last, because nothing can take it back.
    super.commitJob(context);
    settle("commit-job", context.getJobConf());
  }

  @Override
  public void abortJob(JobContext context, int state) throws IOException {
    try {
      // The local job runner never calls abortTask.
      if (LocalMode.isOn(context.getJobConf())) {
        Attempt.failUnfinished();
      }
    } finally {
      super.abortJob(context, state);
      settle("abort-job", context.getJobConf());
    }
  }

  private static boolean writesTable(TaskAttemptContext context) {
    JobConf job = context.getJobConf();
    boolean isLast = job.getNumReduceTasks() == 0 || context.getTaskAttemptID().getTaskType() == TaskType.REDUCE;
    return isLast && job.getBoolean(COMMITS_TABLE, false);
  }

  private static void settle(String role, JobConf job, Object... arguments) throws IOException {
    if (job.getBoolean(COMMITS_TABLE, false)) {
      Program.ofRunningJob(job).ask(role, job, Frame.of(arguments));
    }
  }
}
