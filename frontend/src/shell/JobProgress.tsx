import { Button, Group, Progress, Stack, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { type Api, api } from "../api/client";
import { isUnfinished, jobQuery, queryClient, useAction } from "../api/queries";
import { Problem } from "./states";

/** Follows a job, and fetches everything anew when it ends. */
export function useJob(id: number | null): Api["JobStatus"] | undefined {
  const job = useQuery({ ...jobQuery(id ?? 0), enabled: id !== null }).data;
  const hasEnded = job !== undefined && !isUnfinished(job);
  useEffect(() => {
    if (hasEnded) void queryClient.invalidateQueries();
  }, [hasEnded, id]);
  return job;
}

/** What a job over many slides could not do, slide by slide. */
export const problemsOf = (job: Api["JobStatus"] | undefined) =>
  (job?.result as { problems?: string[] } | null | undefined)?.problems ?? [];

export function waitingFor(job: Api["JobStatus"]): string {
  if (!job.has_worker) return "Waiting: no worker is running. Tell whoever runs the server.";
  return job.message || "Waiting for its turn";
}

export const useCancel = () =>
  useAction((job_id: number) =>
    api.POST("/api/jobs/{job_id}/cancel/", { params: { path: { job_id } } }),
  );

export function JobProgress({ job }: { job: Api["JobStatus"] | undefined }) {
  const cancel = useCancel();
  if (!job || job.state === "done") return null;
  if (job.state === "failed") return <Problem error={job.message} />;
  if (job.state === "cancelled") return <Text size="sm">{job.title}: cancelled.</Text>;
  return (
    <Stack gap={4} role="status" w="100%">
      <Group justify="space-between" wrap="nowrap">
        <Text size="sm" truncate>
          <b>{job.title}</b> · {waitingFor(job)}
        </Text>
        <Button
          size="compact-xs"
          variant="subtle"
          flex="none"
          onClick={() => cancel.mutate(job.id)}
        >
          Cancel
        </Button>
      </Group>
      <Progress
        value={Math.round(job.progress * 100)}
        transitionDuration={500}
        aria-label={job.title}
      />
    </Stack>
  );
}
