import { Alert, Button, Center, Loader, Paper, Stack, Text, Title } from "@mantine/core";
import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useRouteError } from "react-router";
import { ApiError } from "../api/client";

interface EmptyProps {
  title: string;
  children: ReactNode;
  action?: ReactNode;
  /** Nothing else is on the page. */
  isScreen?: boolean;
}

export function Empty({ title, children, action, isScreen }: EmptyProps) {
  return (
    <Paper
      component={isScreen ? "main" : "div"}
      withBorder
      p={48}
      maw={720}
      mx="auto"
      mt="lg"
      w="100%"
    >
      <Stack align="center" gap="xs" ta="center">
        <Title order={isScreen ? 1 : 2} size="h2">
          {title}
        </Title>
        <Text c="dimmed" maw={520} mb="sm">
          {children}
        </Text>
        {action}
      </Stack>
    </Paper>
  );
}

export function Problem({ error }: { error: Error | string | null | undefined }) {
  if (!error) return null;
  return (
    <Alert color="red" py="xs">
      {typeof error === "string" ? error : error.message}
    </Alert>
  );
}

const homeButton = (
  <Button component="a" href="/" variant="default">
    Go to your projects
  </Button>
);

/** A query's data, or else that it is on its way, or why it is not. */
export function Loaded<T>(props: {
  query: UseQueryResult<T>;
  children: (data: T) => ReactNode;
  isScreen?: boolean;
}) {
  const { data, error, refetch } = props.query;
  if (data !== undefined) return props.children(data);
  if (!error) {
    return (
      <Center p="xl">
        <Loader />
      </Center>
    );
  }
  const isFinal = error instanceof ApiError && [403, 404].includes(error.status);
  const retry = <Button onClick={() => refetch()}>Try again</Button>;
  return (
    <Empty
      title={isFinal ? "Not available" : "That did not load"}
      isScreen={props.isScreen}
      action={isFinal ? homeButton : retry}
    >
      {error.message}
      {isFinal && " If someone sent you this link, ask them for access."}
    </Empty>
  );
}

export function NoSuchPage() {
  return (
    <Empty title="There is no such page" action={homeButton} isScreen>
      Check the address.
    </Empty>
  );
}

export function Crashed() {
  const error = useRouteError();
  const reload = <Button onClick={() => location.reload()}>Reload</Button>;
  return (
    <Empty title="This screen has failed" action={reload} isScreen>
      What you drew or voted is kept, and is sent after a reload. The cause: {String(error)}
    </Empty>
  );
}
