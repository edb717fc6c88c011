import { Alert, Badge, Code, Paper, SimpleGrid, Stack, Text } from "@mantine/core";
import type { Api } from "../../api/client";
import { count } from "../../shell/words";

type Queue = Api["QueueStatus"];

function QueueCard({ queue }: { queue: Queue }) {
  const busy = queue.workers.filter((worker) => worker.is_busy).length;
  return (
    <Paper withBorder p="sm">
      <Stack gap={4} align="flex-start">
        <Text fw={600} size="sm">
          {queue.purpose}
        </Text>
        {queue.workers.length ? (
          <Text size="sm">
            {count(queue.workers.length, "worker")}, {busy ? `${busy} busy` : "idle"}
          </Text>
        ) : (
          <Badge color="red">No worker</Badge>
        )}
        <Text size="sm">
          {queue.waiting ? `${count(queue.waiting, "job")} waiting` : "Nothing waiting"}
        </Text>
        <Text size="xs" c="dimmed">
          {queue.workers.map((worker) => worker.name).join(", ") ||
            `Start one with: coverslip worker ${queue.name}`}
        </Text>
      </Stack>
    </Paper>
  );
}

export function Queues({ queues }: { queues: Queue[] }) {
  return (
    <>
      {queues.every((queue) => !queue.workers.length) && (
        <Alert color="red" title="No worker is alive">
          You can view, draw and vote, but new slides, training and predictions will wait. Ask
          whoever runs the server to start <Code>coverslip serve</Code> with its workers.
        </Alert>
      )}
      <SimpleGrid cols={{ base: 2, md: 4 }}>
        {queues.map((queue) => (
          <QueueCard key={queue.name} queue={queue} />
        ))}
      </SimpleGrid>
    </>
  );
}
