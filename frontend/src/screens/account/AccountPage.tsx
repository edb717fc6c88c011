import { Button, Container, Group, Paper, PasswordInput, Stack, Text, Title } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { api, data } from "../../api/client";
import { useAction } from "../../api/queries";
import { FormDialog } from "../../shell/FormDialog";
import { Loaded } from "../../shell/states";
import { TopBar } from "../../shell/TopBar";
import { useAccount } from "./account";
import { useProvider } from "./Provider";
import { Tokens } from "./Tokens";

function Way(props: { title: string; action: ReactNode; children: ReactNode }) {
  return (
    <Paper withBorder p="md">
      <Group justify="space-between">
        <div>
          <Title order={3}>{props.title}</Title>
          <Text size="sm" c="dimmed">
            {props.children}
          </Text>
        </div>
        {props.action}
      </Group>
    </Paper>
  );
}

function PasswordDialog({ onClose }: { onClose(): void }) {
  const [body, setBody] = useState({ current: "", new: "" });
  return (
    <FormDialog
      title="Change your password"
      submitLabel="Change"
      submit={() => api.PUT("/api/password/", { body })}
      onDone={() => notifications.show({ message: "Your password is changed." })}
      onClose={onClose}
    >
      <PasswordInput
        label="Current password"
        value={body.current}
        onChange={(event) => setBody({ ...body, current: event.target.value })}
        autoComplete="current-password"
        withAsterisk={false}
        required
        data-autofocus
      />
      <PasswordInput
        label="New password"
        description="At least 8 characters."
        value={body.new}
        onChange={(event) => setBody({ ...body, new: event.target.value })}
        autoComplete="new-password"
        withAsterisk={false}
        required
      />
    </FormDialog>
  );
}

function Password() {
  const { has_password } = useAccount().user;
  const [isChanging, setChanging] = useState(false);
  const change = (
    <Button variant="default" onClick={() => setChanging(true)}>
      Change password
    </Button>
  );
  return (
    <>
      <Way title="Password" action={has_password && change}>
        {has_password
          ? "Changing it signs you out on your other computers."
          : "You have none. An administrator can give you a link to set one."}
      </Way>
      {isChanging && <PasswordDialog onClose={() => setChanging(false)} />}
    </>
  );
}

function Identity({ provider, isLinked }: { provider: string; isLinked: boolean }) {
  const { has_password } = useAccount().user;
  const toggle = useAction(async () => {
    if (isLinked) await api.DELETE("/api/oidc/identity/");
    else location.assign((await data(api.POST("/api/oidc/identity/"))).url);
  });
  const button = (
    <Button variant="default" onClick={() => toggle.mutate()} loading={toggle.isPending}>
      {isLinked ? "Unlink" : "Link"}
    </Button>
  );
  return (
    <Way title={provider} action={has_password && button}>
      {isLinked ? "Linked: you can sign in with it." : "Link it, to sign in without this password."}
    </Way>
  );
}

export function AccountPage() {
  const provider = useProvider();
  const identity = useQuery({
    queryKey: ["identity"],
    queryFn: () => data(api.GET("/api/oidc/identity/")),
    enabled: Boolean(provider),
  });
  return (
    <>
      <TopBar title="Your account" />
      <Container component="main" size="md" py="lg">
        <Stack>
          <Title order={2}>Signing in as {useAccount().user.name}</Title>
          <Password />
          {provider && (
            <Loaded query={identity}>
              {({ is_linked }) => <Identity provider={provider} isLinked={is_linked} />}
            </Loaded>
          )}
          <Tokens />
        </Stack>
      </Container>
    </>
  );
}
