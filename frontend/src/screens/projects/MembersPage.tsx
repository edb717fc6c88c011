import {
  Badge,
  Button,
  Group,
  Modal,
  NativeSelect,
  Paper,
  Radio,
  Stack,
  Table,
  Text,
  Title,
} from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { type Api, api, data, inProject } from "../../api/client";
import { membersQuery, useAction } from "../../api/queries";
import { FormDialog } from "../../shell/FormDialog";
import { Secret } from "../../shell/Secret";
import { Loaded } from "../../shell/states";
import { ROLES, type Role, hasRole, useProject } from "./roles";

const MEMBER = "/api/projects/{project_id}/members/{user_id}/";

function Invite({ onClose }: { onClose(): void }) {
  const project = useProject();
  const [role, setRole] = useState<Role>("annotator");
  const invite = useAction(() =>
    data(
      api.POST("/api/projects/{project_id}/invitations/", {
        ...inProject(project.id),
        body: { role },
      }),
    ),
  );
  const choose = (chosen: string) => {
    setRole(chosen as Role);
    invite.reset();
  };
  return (
    <Modal opened onClose={onClose} title="Invite a colleague" size="lg">
      <Stack>
        <Radio.Group label="Role" value={role} onChange={choose}>
          <Stack gap="xs" mt="xs">
            {Object.entries(ROLES).map(([name, rights]) => (
              <Radio key={name} value={name} label={name} description={rights} />
            ))}
          </Stack>
        </Radio.Group>
        {invite.data && (
          <>
            <Secret
              label="Invitation link"
              value={new URL(invite.data.link, location.origin).href}
            />
            <Text size="sm" c="dimmed">
              Send it to one person. It works once, for seven days.
            </Text>
          </>
        )}
        <Button
          variant={invite.data ? "default" : "filled"}
          onClick={() => invite.mutate()}
          loading={invite.isPending}
        >
          {invite.data ? "Make another link" : "Make link"}
        </Button>
      </Stack>
    </Modal>
  );
}

export function MembersPage() {
  const project = useProject();
  const isOwner = hasRole(project, "owner");
  const [isInviting, setInviting] = useState(false);
  const [leaving, setLeaving] = useState<Api["Member"] | null>(null);
  const params = (user_id: number) => ({ path: { project_id: project.id, user_id } });
  const setRole = useAction(({ id, role }: Api["Member"]) =>
    api.PUT(MEMBER, { params: params(id), body: { role } }),
  );
  const row = (member: Api["Member"]) => (
    <Table.Tr key={member.id}>
      <Table.Td fw={500}>
        {member.name} {member.is_deactivated && <Badge color="dark">deactivated</Badge>}
      </Table.Td>
      <Table.Td w={170}>
        <NativeSelect
          aria-label={`Role of ${member.name}`}
          data={Object.keys(ROLES)}
          value={member.role}
          disabled={!isOwner}
          onChange={(event) => setRole.mutate({ ...member, role: event.target.value as Role })}
        />
      </Table.Td>
      <Table.Td c="dimmed">{ROLES[member.role]}</Table.Td>
      <Table.Td ta="right">
        {isOwner && (
          <Button
            size="compact-sm"
            variant="subtle"
            color="red.9"
            onClick={() => setLeaving(member)}
          >
            Remove
          </Button>
        )}
      </Table.Td>
    </Table.Tr>
  );
  return (
    <Stack>
      <Group justify="space-between">
        <Title order={2}>People</Title>
        {isOwner && (
          <Group gap="xs">
            <Button component={Link} to="audit" variant="default">
              Audit log
            </Button>
            <Button onClick={() => setInviting(true)}>Invite a colleague</Button>
          </Group>
        )}
      </Group>
      <Loaded query={useQuery(membersQuery(project.id))}>
        {(members) => (
          <Paper withBorder p="xs">
            <Table>
              <Table.Tbody>{members.map(row)}</Table.Tbody>
            </Table>
            <Text size="sm" c="dimmed" p="xs">
              {!members.length && "The project has no members yet. "}
              Administrators of this server can enter every project.
            </Text>
          </Paper>
        )}
      </Loaded>
      {isInviting && <Invite onClose={() => setInviting(false)} />}
      {leaving && (
        <FormDialog
          title={`Remove ${leaving.name}?`}
          submitLabel="Remove"
          isDangerous
          submit={() => api.DELETE(MEMBER, { params: params(leaving.id) })}
          onClose={() => setLeaving(null)}
        >
          <Text size="sm">They lose their access. Their outlines and votes stay.</Text>
        </FormDialog>
      )}
    </Stack>
  );
}
