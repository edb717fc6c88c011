import { Anchor, Button, Stack, Text } from "@mantine/core";
import { useHash } from "@mantine/hooks";
import { useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, data } from "../../api/client";
import { sessionQuery } from "../../api/queries";
import { Loaded, Problem } from "../../shell/states";
import { CredentialsForm } from "./CredentialsForm";
import { Door } from "./Door";
import { ProviderButton } from "./Provider";

const TITLES = {
  "first-account": "Make the first account",
  invitation: "You are invited",
  password: "Choose a new password",
};

function Offer(props: { offer: Api["LinkOffer"]; secret: string; user: Api["Account"] | null }) {
  const { offer, secret, user } = props;
  const [hasAccount, setHasAccount] = useState(Boolean(user && offer.project));
  const join = async (credentials?: Api["CredentialsRequest"]) => {
    await api.POST("/api/join/", { body: { secret, ...credentials } });
    location.replace(offer.project ? `/projects/${offer.project.id}` : "/");
  };
  const accept = useMutation({ mutationFn: () => join() });
  const signInAndJoin = (body: Api["CredentialsRequest"]) =>
    api.POST("/api/session/", { body }).then(() => join());
  return (
    <Stack gap="sm">
      {offer.purpose === "first-account" && <Text size="sm">It will be an administrator's.</Text>}
      {offer.project && (
        <Text size="sm">
          Join <b>{offer.project.name}</b> as <b>{offer.project.role}</b>.
        </Text>
      )}
      {offer.project && !(hasAccount && user) && (
        <ProviderButton verb="Join" invitation={secret} next={`/projects/${offer.project.id}`} />
      )}
      {!hasAccount && (
        <CredentialsForm
          submitLabel={offer.purpose === "password" ? "Set password" : "Make account"}
          knownName={offer.user_name}
          isNewPassword
          submit={join}
        />
      )}
      {hasAccount && !user && (
        <CredentialsForm submitLabel="Sign in and join" submit={signInAndJoin} />
      )}
      {hasAccount && user && (
        <Button onClick={() => accept.mutate()} loading={accept.isPending}>
          Join as {user.name}
        </Button>
      )}
      <Problem error={accept.error} />
      {offer.project && (
        <Anchor component="button" size="sm" onClick={() => setHasAccount(!hasAccount)}>
          {hasAccount ? "Make a new account instead" : "I already have an account"}
        </Anchor>
      )}
    </Stack>
  );
}

export function JoinPage() {
  const secret = useHash({ getInitialValueInEffect: false })[0].slice(1) || "none";
  const session = useQuery(sessionQuery);
  const offer = useQuery({
    queryKey: ["link", secret],
    queryFn: () => data(api.POST("/api/link/", { body: { secret } })),
    enabled: session.isSuccess,
    staleTime: "static",
  });
  if (offer.error) {
    return (
      <Door title="This link does not work">
        <Text size="sm" mb="md">
          {offer.error.message}
        </Text>
        <Anchor href="/">Sign in</Anchor>
      </Door>
    );
  }
  return (
    <Loaded query={session}>
      {({ user }) => (
        <Loaded query={offer}>
          {(found) => (
            <Door title={TITLES[found.purpose]}>
              <Offer offer={found} secret={secret} user={user} />
            </Door>
          )}
        </Loaded>
      )}
    </Loaded>
  );
}
