import {
  Button,
  Container,
  Group,
  Paper,
  SegmentedControl,
  Stack,
  Table,
  Title,
  VisuallyHidden,
} from "@mantine/core";
import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { type Api, api, data } from "../../api/client";
import { Empty, Loaded, Problem } from "../../shell/states";
import { TopBar } from "../../shell/TopBar";
import { JobLog } from "./JobLog";
import { JobRow, STATES } from "./JobRow";
import { Queues } from "./Queues";

type Job = Api["ListedJob"];

const REFRESH_MS = 2000;
const PAGE = 50;
const FILTERS = ["running", "queued", "failed"] as const;

function JobTable({ jobs }: { jobs: Job[] }) {
  const [opened, open] = useState<Job | null>(null);
  return (
    <Paper withBorder>
      <Table layout="fixed">
        <Table.Thead>
          <Table.Tr>
            <Table.Th>Job</Table.Th>
            <Table.Th w={120}>State</Table.Th>
            <Table.Th>Progress</Table.Th>
            <Table.Th w={170}>
              <VisuallyHidden>Actions</VisuallyHidden>
            </Table.Th>
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {jobs.map((job) => (
            <JobRow key={job.id} job={job} onOpen={() => open(job)} />
          ))}
        </Table.Tbody>
      </Table>
      {opened && (
        <JobLog
          job={jobs.find(({ id }) => id === opened.id) ?? opened}
          onClose={() => open(null)}
        />
      )}
    </Paper>
  );
}

export function JobsPage() {
  const [address, setAddress] = useSearchParams();
  const state = FILTERS.find((each) => each === address.get("state"));
  const queues = useQuery({
    queryKey: ["queues"],
    queryFn: () => data(api.GET("/api/queues/")),
    refetchInterval: REFRESH_MS,
  });
  const jobs = useInfiniteQuery({
    queryKey: ["jobs", state],
    queryFn: ({ pageParam: before }) =>
      data(api.GET("/api/jobs/", { params: { query: { state, before } } })),
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => page[PAGE - 1]?.id,
    refetchInterval: REFRESH_MS,
  });
  return (
    <>
      <TopBar title="Jobs" />
      <Container component="main" size="lg" py="lg">
        <Stack>
          <Problem error={queues.error && `This page is out of date. ${queues.error.message}`} />
          {queues.data && <Queues queues={queues.data} />}
          <Group justify="space-between">
            <Title order={2}>In your projects</Title>
            <SegmentedControl
              aria-label="Which jobs"
              value={state ?? "all"}
              onChange={(value) => setAddress(value === "all" ? {} : { state: value })}
              data={[
                { value: "all", label: "All" },
                ...FILTERS.map((value) => ({ value, label: STATES[value].name })),
              ]}
            />
          </Group>
          <Loaded query={jobs}>
            {({ pages }) =>
              pages[0]?.length ? (
                <JobTable jobs={pages.flat()} />
              ) : (
                <Empty title={state ? `No ${STATES[state].name.toLowerCase()} job` : "No job yet"}>
                  Adding slides, importing, training and running a model are jobs. They go on when
                  you close the browser.
                </Empty>
              )
            }
          </Loaded>
          {jobs.hasNextPage && (
            <Button
              variant="default"
              mx="auto"
              loading={jobs.isFetchingNextPage}
              onClick={() => jobs.fetchNextPage()}
            >
              Show older jobs
            </Button>
          )}
        </Stack>
      </Container>
    </>
  );
}
