import { Alert, Button, Modal, Text } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useEffect, useState } from "react";
import { Outlet } from "react-router";
import { type Api, api, data, setTabUser, signIn } from "../../api/client";
import { queryClient, sessionQuery } from "../../api/queries";
import { Outbox } from "../../outbox/outbox";
import { Loaded } from "../../shell/states";
import { AccountContext } from "./account";
import { CredentialsForm } from "./CredentialsForm";
import { Door } from "./Door";
import { ProviderButton } from "./Provider";

const openSession = (body: Api["CredentialsRequest"]) => data(api.POST("/api/session/", { body }));

/** A tab belongs to one user for as long as it lives. Changing user loads the page anew. */
let outboxOfTab: Outbox | undefined;

function outboxFor(user: Api["Account"]): Outbox {
  setTabUser(user.id);
  return (outboxOfTab ??= new Outbox(user.id));
}

/** When the sign-in lapses, the screen and its work stay, behind a request for the password. */
function Lapse({ user }: { user: Api["Account"] }) {
  const [hasLapsed, setLapsed] = useState(false);
  useEffect(() => {
    const onLapse = () => setLapsed(true);
    signIn.addEventListener("lapsed", onLapse);
    return () => signIn.removeEventListener("lapsed", onLapse);
  }, []);
  const renew = async (credentials: Api["CredentialsRequest"]) => {
    await openSession(credentials);
    setLapsed(false);
    signIn.dispatchEvent(new Event("renewed"));
    void queryClient.invalidateQueries();
  };
  return (
    <Modal
      opened={hasLapsed}
      onClose={() => {}}
      withCloseButton={false}
      title="Sign in again"
      zIndex={1000}
    >
      <Text size="sm" mb="sm">
        You have been signed out. Your unsaved work is kept in this browser, and is saved once you
        are back.
      </Text>
      <ProviderButton />
      <CredentialsForm submitLabel="Sign in" knownName={user.name} submit={renew} />
      <Button variant="subtle" fullWidth mt="xs" onClick={() => location.reload()}>
        I am someone else
      </Button>
    </Modal>
  );
}

function Inside({ user }: { user: Api["Account"] }) {
  const outbox = outboxFor(user);
  const [isRestored, setRestored] = useState(false);
  useEffect(() => void outbox.ready.then(() => setRestored(true)), [outbox]);
  return (
    <AccountContext value={{ user, outbox, isRestored }}>
      <Outlet />
      <Lapse user={user} />
    </AccountContext>
  );
}

export function SignedIn() {
  const enter = async (credentials: Api["CredentialsRequest"]) =>
    queryClient.setQueryData(sessionQuery.queryKey, await openSession(credentials));
  return (
    <Loaded query={useQuery(sessionQuery)}>
      {({ user, needs_first_account }) =>
        user ? (
          <Inside user={user} />
        ) : (
          <Door title="Sign in">
            {needs_first_account && (
              <Alert mb="md">
                To make the first account, open the one-time link that the server printed when it
                started.
              </Alert>
            )}
            <ProviderButton />
            <CredentialsForm submitLabel="Sign in" submit={enter} />
            <Text size="xs" c="dimmed" mt="md">
              Forgotten your password? Ask an administrator for a link.
            </Text>
          </Door>
        )
      }
    </Loaded>
  );
}
