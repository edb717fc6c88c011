import { Alert, Button, Group, Paper, Progress, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { type Api, api, data, inProject } from "../../api/client";
import { isUnfinished, queryClient, whileRunning } from "../../api/queries";
import { useSignal } from "../../shell/hooks";
import { JobProgress } from "../../shell/JobProgress";
import { Messages } from "../../shell/Messages";
import { count } from "../../shell/words";
import { useProject } from "../projects/roles";
import type { Uploader } from "./Uploader";

interface IngestResult {
  added: number;
  notes: string[];
  problems: string[];
}

/** The jobs that bring slides in, newest first. The list is fetched again when one ends. */
export function useArrivals(uploader: Uploader) {
  const project = useProject();
  useSignal(uploader.changed);
  const { data: all, error } = useQuery({
    queryKey: ["jobs", project.id, uploader.jobId],
    queryFn: () => data(api.GET("/api/projects/{project_id}/jobs/", inProject(project.id))),
    refetchInterval: ({ state }) => whileRunning(state.data ?? []),
  });
  const jobs = all?.filter((job) => ["ingest", "demo"].includes(job.kind));
  const lastEnded = jobs?.find((job) => !isUnfinished(job))?.id;
  useEffect(() => {
    for (const key of lastEnded ? ["slides", "slide", "slide-summary"] : []) {
      void queryClient.invalidateQueries({ queryKey: [key] }, { cancelRefetch: false });
    }
  }, [lastEnded]);
  return { jobs, error };
}

const megabytes = (bytes: number) => `${Math.round(bytes / 1e6).toLocaleString("en")} MB`;

function Uploading({ uploader }: { uploader: Uploader }) {
  const { files, done, bytes, sent, isStalled } = uploader.progress!;
  return (
    <Paper withBorder p="sm" role="status">
      <Group justify="space-between" mb={4}>
        <Text size="sm">
          <b>Uploading</b> · {done} of {count(files, "file")}, {megabytes(sent)} of{" "}
          {megabytes(bytes)}
          {isStalled && " · The connection is lost; the upload goes on when it is back."}
        </Text>
        <Button size="compact-xs" variant="subtle" onClick={() => uploader.stop()}>
          Stop
        </Button>
      </Group>
      <Progress value={(100 * sent) / (bytes || 1)} aria-label="Uploading" />
    </Paper>
  );
}

function Outcome({ job }: { job: Api["JobStatus"] }) {
  const [isDismissed, setDismissed] = useState(localStorage["coverslip/seen"] === job.created_at);
  const dismiss = () => {
    localStorage["coverslip/seen"] = job.created_at;
    setDismissed(true);
  };
  const result = job.kind === "ingest" ? (job.result as IngestResult | null) : null;
  const problems = job.state === "failed" ? [job.message] : (result?.problems ?? []);
  if (isDismissed) return null;
  const lines = [...problems, ...(result?.notes ?? [])];
  const added = `Added ${count(result?.added ?? 0, "slide")}`;
  if (result && !lines.length) {
    return (
      <Alert
        color="blue"
        py="xs"
        title={added}
        withCloseButton
        closeButtonLabel="Dismiss"
        onClose={dismiss}
      />
    );
  }
  return (
    <Messages
      title={
        result
          ? `${added}${problems.length ? `; ${count(problems.length, "problem")}` : ""}`
          : job.title
      }
      color={problems.length ? "red" : "blue"}
      lines={lines}
      onClose={dismiss}
    />
  );
}

export function Arrivals({ uploader, jobs }: { uploader: Uploader; jobs: Api["JobStatus"][] }) {
  const interrupted = uploader.interrupted();
  const [latest] = jobs;
  return (
    <Stack gap="xs" display="contents">
      {uploader.progress && <Uploading uploader={uploader} />}
      {interrupted.length > 0 && (
        <Alert
          color="orange"
          title={`The upload of ${count(interrupted.length, "file")} was interrupted`}
        >
          Add {interrupted.length > 1 ? "them" : "it"} again, and the upload goes on where it
          stopped: {interrupted.slice(0, 5).join(", ")}
          {interrupted.length > 5 && " …"}{" "}
          <Button size="compact-xs" variant="default" onClick={() => uploader.forgetInterrupted()}>
            Give up
          </Button>
        </Alert>
      )}
      <Messages title="Not uploaded" color="red" lines={uploader.problems} />
      {jobs.filter(isUnfinished).map((job) => (
        <Paper key={job.id} withBorder p="sm">
          <JobProgress job={job} />
        </Paper>
      ))}
      {latest && !isUnfinished(latest) && !uploader.progress && (
        <Outcome key={latest.id} job={latest} />
      )}
    </Stack>
  );
}
