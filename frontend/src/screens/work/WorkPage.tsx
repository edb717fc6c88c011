import {
  Anchor,
  Group,
  Pagination,
  Paper,
  Progress,
  Stack,
  Table,
  Tabs,
  Text,
  Title,
} from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link, useSearchParams } from "react-router";
import { type Api, api, data } from "../../api/client";
import { Loaded } from "../../shell/states";
import { count } from "../../shell/words";
import { hasRole, useProject } from "../projects/roles";
import { AnnotationFiles } from "./AnnotationFiles";
import { STATES, StateBadge } from "./states";

const PAGE = 100;
const LISTS = {
  mine: [
    "To outline",
    "No slide is waiting for you. Open any slide and draw. Owners give slides out on the Slides tab.",
  ],
  "to-verify": ["To verify", "No slide is waiting for your verification."],
  draft: [STATES.draft.title, "Nobody is in the middle of a slide."],
  returned: [STATES.returned.title, "No slide has been sent back."],
  submitted: [STATES.submitted.title, "No slide is waiting for verification."],
  verified: [STATES.verified.title, "No slide has been verified yet."],
} as const;
type List = keyof typeof LISTS;

function Rows({ rows }: { rows: Api["WorkRow"][] }) {
  const hasTimes = rows[0]?.active_minutes !== null;
  return (
    <Table highlightOnHover>
      <Table.Thead>
        <Table.Tr>
          {["Slide", "State", "Annotator", "Shapes", ...(hasTimes ? ["Active minutes"] : [])].map(
            (name) => (
              <Table.Th key={name}>{name}</Table.Th>
            ),
          )}
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {rows.map((row) => (
          <Table.Tr key={row.slide}>
            <Table.Td>
              <Anchor component={Link} to={`/slides/${row.slide}`} size="sm" fw={500}>
                {row.name}
              </Anchor>
            </Table.Td>
            <Table.Td>
              <StateBadge state={row.state} />
            </Table.Td>
            <Table.Td>{row.assignee}</Table.Td>
            <Table.Td>{row.shapes.toLocaleString("en")}</Table.Td>
            {hasTimes && <Table.Td>{row.active_minutes?.toFixed(1)}</Table.Td>}
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}

export function WorkPage() {
  const project = useProject();
  const [params, setParams] = useSearchParams();
  const asked = params.get("list") ?? (project.role === "reviewer" ? "to-verify" : "mine");
  const list = (asked in LISTS ? asked : "mine") as List;
  const page = Number(params.get("page")) || 1;
  const query = { list, offset: (page - 1) * PAGE };
  const progress = useQuery({
    queryKey: ["work", project.id, query],
    queryFn: () =>
      data(
        api.GET("/api/projects/{project_id}/work/", {
          params: { path: { project_id: project.id }, query },
        }),
      ),
    placeholderData: keepPreviousData,
  });
  const lists = (Object.keys(LISTS) as List[]).filter(
    (name) => name !== "to-verify" || hasRole(project, "reviewer"),
  );
  return (
    <Stack>
      <Group justify="space-between">
        <Title order={2}>Outlining</Title>
        <AnnotationFiles project={project} />
      </Group>
      <Loaded query={progress}>
        {({ counts, rows }) => (
          <Paper withBorder p="md">
            <Text size="sm" mb={4}>
              {counts.verified} of {count(counts.all ?? 0, "slide")} verified
            </Text>
            <Progress
              color="teal"
              mb="md"
              aria-label="Verified"
              value={(100 * counts.verified!) / (counts.all || 1)}
            />
            <Tabs value={list} onChange={(name) => setParams({ list: name! })}>
              <Tabs.List>
                {lists.map((name) => (
                  <Tabs.Tab key={name} value={name}>
                    {LISTS[name][0]} ({counts[name]})
                  </Tabs.Tab>
                ))}
              </Tabs.List>
              <Tabs.Panel value={list} pt="xs">
                {rows.length ? (
                  <Rows rows={rows} />
                ) : (
                  <Text c="dimmed" ta="center" p="xl">
                    {LISTS[list][1]}
                  </Text>
                )}
              </Tabs.Panel>
            </Tabs>
            <Pagination
              hideWithOnePage
              mt="sm"
              total={Math.ceil(counts[list]! / PAGE)}
              value={page}
              onChange={(next) => setParams({ list, page: String(next) })}
            />
          </Paper>
        )}
      </Loaded>
    </Stack>
  );
}
