import {
  Badge,
  Button,
  Group,
  Menu,
  Modal,
  Paper,
  Stack,
  Table,
  Text,
  TextInput,
  Title,
} from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { type Api, api, data } from "../../api/client";
import { FormDialog } from "../../shell/FormDialog";
import { Secret } from "../../shell/Secret";
import { Loaded } from "../../shell/states";
import { when } from "../../shell/words";
import { useAccount } from "../account/account";

type Person = Api["Person"];

interface Step {
  name: string;
  consequence: string;
  isOffered(person: Person): boolean;
  /** Left out for the password link. */
  standing?: Api["PatchedStandingRequest"];
}

const STEPS: Step[] = [
  {
    name: "Make a password link",
    consequence:
      "They are signed out everywhere. Whoever opens the link enters their account and can see " +
      "their votes, so give it only to them. The owners of their projects see it in the audit log.",
    isOffered: (person) => person.is_active,
  },
  {
    name: "Make administrator",
    consequence: "They can enter every project as an owner, and change everyone's account.",
    isOffered: (person) => person.is_active && !person.is_admin,
    standing: { is_admin: true },
  },
  {
    name: "Make ordinary user",
    consequence: "They keep their roles in projects. Links that they have made stop working.",
    isOffered: (person) => person.is_admin,
    standing: { is_admin: false },
  },
  {
    name: "Deactivate",
    consequence: "They are shut out, and their API tokens end. Their outlines and votes stay.",
    isOffered: (person) => person.is_active,
    standing: { is_active: false },
  },
  {
    name: "Reactivate",
    consequence: "They can sign in again, with the roles that they had.",
    isOffered: (person) => !person.is_active,
    standing: { is_active: true },
  },
];

function Manage({ person }: { person: Person }) {
  const isSelf = useAccount().user.id === person.id;
  const [step, setStep] = useState<Step | null>(null);
  const [link, setLink] = useState("");
  const take = async ({ standing }: Step) => {
    const params = { path: { user_id: person.id } };
    if (standing) await api.PATCH("/api/users/{user_id}/", { params, body: standing });
    else setLink((await data(api.POST("/api/users/{user_id}/password-link/", { params }))).link);
  };
  return (
    <>
      <Menu position="bottom-end" shadow="md">
        <Menu.Target>
          <Button size="compact-sm" variant="default" aria-label={`Manage ${person.name}`}>
            Manage
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          {STEPS.filter((each) => !isSelf && each.isOffered(person)).map((each) => (
            <Menu.Item key={each.name} onClick={() => setStep(each)}>
              {each.name}
            </Menu.Item>
          ))}
          <Menu.Item component={Link} to={`audit?${new URLSearchParams({ search: person.name })}`}>
            Find in the audit log
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      {step && (
        <FormDialog
          title={person.name}
          submitLabel={step.name}
          isDangerous={step.standing?.is_active === false}
          submit={() => take(step)}
          onClose={() => setStep(null)}
        >
          <Text size="sm">{step.consequence}</Text>
        </FormDialog>
      )}
      {link && (
        <Modal opened onClose={() => setLink("")} title={`Link for ${person.name}`} size="lg">
          <Secret label="Password link" value={new URL(link, location.origin).href} />
          <Text size="sm" c="dimmed" mt="sm">
            It is shown only now, and works once, for seven days.
          </Text>
        </Modal>
      )}
    </>
  );
}

const row = (person: Person) => (
  <Table.Tr key={person.id}>
    <Table.Td>
      <Group gap="xs" fw={500}>
        {person.name}
        {person.is_admin && <Badge>administrator</Badge>}
        {!person.is_active && <Badge color="dark">deactivated</Badge>}
      </Group>
    </Table.Td>
    <Table.Td>{person.last_signed_in_at ? when(person.last_signed_in_at) : "Never"}</Table.Td>
    <Table.Td ta="right">
      <Manage person={person} />
    </Table.Td>
  </Table.Tr>
);

export function PeoplePage() {
  const people = useQuery({ queryKey: ["people"], queryFn: () => data(api.GET("/api/users/")) });
  const [search, setSearch] = useState("");
  const matches = ({ name }: Person) => name.toLowerCase().includes(search.trim().toLowerCase());
  return (
    <Loaded query={people}>
      {(all) => (
        <Stack>
          <Group justify="space-between">
            <Title order={2}>People</Title>
            <TextInput
              type="search"
              aria-label="Find a name"
              placeholder="Find a name"
              value={search}
              onChange={(event) => setSearch(event.target.value)}
            />
          </Group>
          <Paper withBorder p="xs">
            <Table>
              <Table.Thead>
                <Table.Tr>
                  <Table.Th>Name</Table.Th>
                  <Table.Th>Last signed in</Table.Th>
                  <Table.Td />
                </Table.Tr>
              </Table.Thead>
              <Table.Tbody>{all.filter(matches).map(row)}</Table.Tbody>
            </Table>
            <Text size="sm" c="dimmed" p="xs">
              {!all.some(matches) && "Nobody has that name. "}
              To add someone, invite them from a project's People page.
            </Text>
          </Paper>
        </Stack>
      )}
    </Loaded>
  );
}
