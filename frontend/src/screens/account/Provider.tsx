import { Anchor, Button, Divider, Stack, Text } from "@mantine/core";
import { useMutation, useQuery } from "@tanstack/react-query";
import { api, data } from "../../api/client";
import { sessionQuery } from "../../api/queries";
import { Loaded, Problem } from "../../shell/states";
import { Door } from "./Door";

/** The name of the server's OpenID Connect provider, if it has one. */
export const useProvider = () => useQuery(sessionQuery).data?.provider;

export function ProviderButton(props: { verb?: string; invitation?: string; next?: string }) {
  const provider = useProvider();
  const leave = useMutation({
    mutationFn: async () => {
      const { invitation, next = location.pathname + location.search + location.hash } = props;
      await api.GET("/api/session/"); // Renews the CSRF cookie.
      location.assign((await data(api.POST("/api/oidc/", { body: { invitation, next } }))).url);
    },
  });
  if (!provider) return null;
  return (
    <Stack gap="sm" mb="xs">
      <Button variant="default" onClick={() => leave.mutate()} loading={leave.isPending}>
        {props.verb ?? "Sign in"} with {provider}
      </Button>
      <Problem error={leave.error} />
      <Divider label="or" />
    </Stack>
  );
}

export function ProviderProblemPage() {
  const lastTry = useQuery({ queryKey: ["last-try"], queryFn: () => data(api.GET("/api/oidc/")) });
  return (
    <Door title="Signing in did not work">
      <Loaded query={lastTry}>
        {({ problem }) => (
          <Text size="sm" mb="md">
            {problem ?? "It took too long, or was begun in another browser. Try again."}
          </Text>
        )}
      </Loaded>
      <Anchor href="/">Back to Coverslip</Anchor>
    </Door>
  );
}
