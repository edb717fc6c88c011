import { Anchor, Badge, Button, Group, Progress, Table, Text } from "@mantine/core";
import { Link } from "react-router";
import { type Api, api } from "../../api/client";
import { isUnfinished, useAction } from "../../api/queries";
import { problemsOf, useCancel, waitingFor } from "../../shell/JobProgress";
import { count, duration, when } from "../../shell/words";

type Job = Api["ListedJob"];

export const STATES = {
  running: { name: "Running", colour: "blue" },
  queued: { name: "Waiting", colour: "gray" },
  failed: { name: "Failed", colour: "red" },
  done: { name: "Done", colour: "teal" },
  cancelled: { name: "Cancelled", colour: "gray" },
};

function Outcome({ job }: { job: Job }) {
  const problems = problemsOf(job).length;
  if (job.state === "failed") return job.message;
  if (job.state === "queued") return waitingFor(job);
  if (job.state === "running") {
    return (
      <>
        {job.message}
        <Progress value={Math.round(job.progress * 100)} mt={4} aria-label={job.title} />
      </>
    );
  }
  const seconds = (Date.parse(job.finished_at ?? "") - Date.parse(job.started_at ?? "")) / 1000;
  const took = Number.isNaN(seconds) ? "" : `Took ${duration(seconds)}`;
  return [took, problems ? count(problems, "problem") : ""].filter(Boolean).join(", with ");
}

export function JobRow({ job, onOpen }: { job: Job; onOpen(): void }) {
  const cancel = useCancel();
  const retry = useAction(() =>
    api.POST("/api/jobs/{job_id}/retry/", { params: { path: { job_id: job.id } } }),
  );
  const state = STATES[job.state];
  return (
    <Table.Tr>
      <Table.Td style={{ overflowWrap: "anywhere" }}>
        <Text size="sm" fw={600}>
          {job.title}
        </Text>
        <Text size="xs" c="dimmed">
          <Anchor component={Link} to={`/projects/${job.project}`} inherit underline="always">
            {job.project_name}
          </Anchor>{" "}
          · {job.user_name} · {when(job.created_at)}
        </Text>
      </Table.Td>
      <Table.Td>
        <Badge color={state.colour}>{state.name}</Badge>
      </Table.Td>
      <Table.Td style={{ overflowWrap: "anywhere" }}>
        <Outcome job={job} />
      </Table.Td>
      <Table.Td>
        <Group gap={4} justify="flex-end" wrap="nowrap">
          {isUnfinished(job) && job.may_cancel && (
            <Button
              size="compact-sm"
              variant="subtle"
              loading={cancel.isPending}
              onClick={() => cancel.mutate(job.id)}
            >
              Cancel
            </Button>
          )}
          {job.may_retry && (
            <Button
              size="compact-sm"
              variant="subtle"
              loading={retry.isPending}
              onClick={() => retry.mutate()}
            >
              Try again
            </Button>
          )}
          <Button size="compact-sm" variant="default" onClick={onOpen}>
            Log
          </Button>
        </Group>
      </Table.Td>
    </Table.Tr>
  );
}
