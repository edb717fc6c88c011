import {
  Button,
  Group,
  NativeSelect,
  Pagination,
  Paper,
  Stack,
  Table,
  Text,
  TextInput,
  Title,
} from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { createQuerySerializer } from "openapi-fetch";
import { useState } from "react";
import { useSearchParams } from "react-router";
import { type Api, api, data } from "../../api/client";
import { Loaded } from "../../shell/states";
import { count, when } from "../../shell/words";
import { useAccount } from "../account/account";
import { useProject } from "../projects/roles";

type Action = Api["AuditEntry"]["action"];

const IN_PROJECTS = {
  unblinded: "Unblinded a study",
  exported: "Exported",
  "rights-changed": "Rights changed",
  "readers-changed": "Readers changed",
  invited: "Invited",
  "password-link-made": "Password link made",
  "password-link-used": "Password link used",
};

const ACTIONS: Record<Action, string> = {
  ...IN_PROJECTS,
  "password-changed": "Password changed",
  "signed-in": "Signed in",
  "sign-in-failed": "Sign-in failed",
  "signed-out": "Signed out",
  "account-made": "Account made",
  deactivated: "Deactivated",
  reactivated: "Reactivated",
  "identity-linked": "Single sign-on linked",
  "identity-unlinked": "Single sign-on unlinked",
  "token-made": "API token made",
  "token-revoked": "API token revoked",
  restored: "Restored a backup",
};

/** When a day begins in this computer's time zone. */
function midnight(day: string | null, daysLater = 0): string | undefined {
  const moment = new Date(`${day}T00:00`);
  moment.setDate(moment.getDate() + daysLater);
  return moment.toJSON() ?? undefined;
}

function Entries({
  entries,
  showsProject,
}: {
  entries: Api["AuditEntry"][];
  showsProject: boolean;
}) {
  const showsAddress = useAccount().user.is_admin;
  return (
    <Table>
      <Table.Thead>
        <Table.Tr>
          <Table.Th>When</Table.Th>
          <Table.Th>What</Table.Th>
          <Table.Th>By</Table.Th>
          <Table.Th>Concerning</Table.Th>
          {showsProject && <Table.Th>Project</Table.Th>}
          <Table.Th>Details</Table.Th>
          {showsAddress && <Table.Th>Address</Table.Th>}
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {entries.map((entry, index) => (
          <Table.Tr key={index}>
            <Table.Td style={{ whiteSpace: "nowrap" }}>{when(entry.at)}</Table.Td>
            <Table.Td fw={500}>{ACTIONS[entry.action]}</Table.Td>
            <Table.Td>{entry.actor}</Table.Td>
            <Table.Td>{entry.subject}</Table.Td>
            {showsProject && <Table.Td>{entry.project}</Table.Td>}
            <Table.Td maw={420} style={{ overflowWrap: "anywhere" }}>
              {entry.detail}
            </Table.Td>
            {showsAddress && <Table.Td c="dimmed">{entry.address}</Table.Td>}
          </Table.Tr>
        ))}
      </Table.Tbody>
    </Table>
  );
}

/** A project's log, or else the whole server's. */
export function AuditLog({ project_id }: { project_id?: number }) {
  const [address, setAddress] = useSearchParams();
  // The address changes too late for a field that is being typed in, so it only follows.
  const [chosen, setChosen] = useState(address);
  const choose = (name: string, value: string) => {
    const all = Object.entries({ ...Object.fromEntries(chosen), page: "", [name]: value });
    const next = new URLSearchParams(all.filter(([, each]) => each));
    setChosen(next);
    setAddress(next, { replace: true });
  };
  const field = (name: string) => ({
    value: chosen.get(name) ?? "",
    onChange: (event: { target: { value: string } }) => choose(name, event.target.value),
  });
  const filter = {
    action: (chosen.get("action") ?? undefined) as Action | undefined,
    search: useDebouncedValue(chosen.get("search") ?? undefined, 200)[0],
    since: midnight(chosen.get("from")),
    before: midnight(chosen.get("to"), 1),
  };
  const query = { ...filter, page: Number(chosen.get("page")) || 1 };
  const log = useQuery({
    queryKey: ["audit", project_id, query],
    queryFn: () =>
      data(
        project_id
          ? api.GET("/api/projects/{project_id}/audit/", {
              params: { path: { project_id }, query },
            })
          : api.GET("/api/audit/", { params: { query } }),
      ),
    placeholderData: keepPreviousData,
  });
  const file = `/api/${project_id ? `projects/${project_id}/` : ""}audit/export/`;
  const actions = Object.entries({ "": "Everything", ...(project_id ? IN_PROJECTS : ACTIONS) });
  return (
    <Stack>
      <Group justify="space-between">
        <Title order={2}>Audit log</Title>
        {log.data && (
          <Button
            component="a"
            href={`${file}?${createQuerySerializer()(filter)}`}
            download
            variant="default"
          >
            Download as CSV
          </Button>
        )}
      </Group>
      <Group gap="xs">
        <TextInput
          type="search"
          label="Search"
          placeholder="A name or a detail"
          w={260}
          {...field("search")}
        />
        <NativeSelect
          label="What"
          data={actions.map(([value, label]) => ({ value, label }))}
          {...field("action")}
        />
        <TextInput type="date" label="From" max="9000-12-31" {...field("from")} />
        <TextInput type="date" label="To" max="9000-12-31" {...field("to")} />
      </Group>
      <Loaded query={log}>
        {(found) => (
          <Paper withBorder p="xs">
            {found.count > 0 && <Entries entries={found.entries} showsProject={!project_id} />}
            <Group justify="space-between" p="xs">
              <Text size="sm" c="dimmed" component="output">
                {found.count ? count(found.count, "entry", "entries") : "No entries match."}
              </Text>
              <Pagination
                total={found.pages}
                value={query.page}
                onChange={(page) => choose("page", String(page))}
                getItemProps={(page) => ({ "aria-label": `Page ${page}` })}
                withControls={false}
                hideWithOnePage
              />
            </Group>
          </Paper>
        )}
      </Loaded>
    </Stack>
  );
}

export const ProjectAuditPage = () => <AuditLog project_id={useProject().id} />;
