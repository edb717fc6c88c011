import { Button, Group, Modal, Paper, Table, Text, TextInput, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, data } from "../../api/client";
import { FormDialog } from "../../shell/FormDialog";
import { Secret } from "../../shell/Secret";
import { Loaded } from "../../shell/states";
import { when } from "../../shell/words";

function NewToken(props: { onDone(made: Api["NewToken"]): void; onClose(): void }) {
  const [name, setName] = useState("");
  return (
    <FormDialog
      title="New API token"
      submitLabel="Make token"
      submit={() => data(api.POST("/api/tokens/", { body: { name } }))}
      {...props}
    >
      <TextInput
        label="Name"
        description="What will use it, so that you know later which one to revoke."
        value={name}
        onChange={(event) => setName(event.target.value)}
        data-autofocus
      />
    </FormDialog>
  );
}

export function Tokens() {
  const tokens = useQuery({ queryKey: ["tokens"], queryFn: () => data(api.GET("/api/tokens/")) });
  const [isAdding, setAdding] = useState(false);
  const [made, setMade] = useState("");
  const [revoking, setRevoking] = useState("");
  const row = ({ name, created_at, last_used_at }: Api["TokenSummary"]) => (
    <Table.Tr key={name}>
      <Table.Td fw={500}>{name}</Table.Td>
      <Table.Td>{when(created_at)}</Table.Td>
      <Table.Td>{last_used_at ? when(last_used_at) : "No use recorded"}</Table.Td>
      <Table.Td ta="right">
        <Button
          size="compact-sm"
          variant="subtle"
          color="red.9"
          aria-label={`Revoke ${name}`}
          onClick={() => setRevoking(name)}
        >
          Revoke
        </Button>
      </Table.Td>
    </Table.Tr>
  );
  return (
    <>
      <Group justify="space-between" mt="lg">
        <Title order={2}>API tokens</Title>
        <Button onClick={() => setAdding(true)}>Make an API token</Button>
      </Group>
      <Loaded query={tokens}>
        {(all) => (
          <Paper withBorder p="xs">
            {all.length > 0 && (
              <Table>
                <Table.Thead>
                  <Table.Tr>
                    <Table.Th>Name</Table.Th>
                    <Table.Th>Made</Table.Th>
                    <Table.Th>Last used</Table.Th>
                    <Table.Td />
                  </Table.Tr>
                </Table.Thead>
                <Table.Tbody>{all.map(row)}</Table.Tbody>
              </Table>
            )}
            <Text size="sm" c="dimmed" p="xs">
              {!all.length && "You have none. "}A token lets a script act with all your rights.
            </Text>
          </Paper>
        )}
      </Loaded>
      {isAdding && (
        <NewToken onDone={({ token }) => setMade(token)} onClose={() => setAdding(false)} />
      )}
      <Modal opened={Boolean(made)} onClose={() => setMade("")} title="Your API token" size="lg">
        <Secret label="Token" value={made} />
        <Text size="sm" c="dimmed" mt="sm">
          It is shown only now. Send it as Authorization: Token …
        </Text>
      </Modal>
      {revoking && (
        <FormDialog
          title={`Revoke ${revoking}?`}
          submitLabel="Revoke"
          isDangerous
          submit={() => api.DELETE("/api/tokens/{name}/", { params: { path: { name: revoking } } })}
          onClose={() => setRevoking("")}
        >
          <Text size="sm">Scripts that use it stop working.</Text>
        </FormDialog>
      )}
    </>
  );
}
