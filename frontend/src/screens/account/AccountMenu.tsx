import { Avatar, Menu, UnstyledButton, VisuallyHidden } from "@mantine/core";
import { Link } from "react-router";
import { api } from "../../api/client";
import { useAction } from "../../api/queries";
import { useAccount } from "./account";

const UNSAVED =
  "Some of your work has not reached the server. It stays in this browser, and is saved when " +
  "you next sign in here. Sign out?";

export function AccountMenu() {
  const { user, outbox } = useAccount();
  const signOut = useAction(async () => {
    if (outbox.entries.length && !confirm(UNSAVED)) return;
    await api.DELETE("/api/session/");
    location.assign("/");
    await new Promise(() => {}); // Nothing is to be fetched again before the page goes.
  });
  return (
    <Menu position="bottom-end" shadow="md">
      <Menu.Target>
        <UnstyledButton ml={4}>
          <Avatar name={user.name} color="violet" size={30} aria-hidden />
          <VisuallyHidden>Account of {user.name}</VisuallyHidden>
        </UnstyledButton>
      </Menu.Target>
      <Menu.Dropdown>
        <Menu.Label>
          {user.name}
          {user.is_admin && " (administrator)"}
        </Menu.Label>
        <Menu.Item component={Link} to="/jobs">
          Jobs
        </Menu.Item>
        <Menu.Item component={Link} to="/account">
          Your account and API tokens
        </Menu.Item>
        {user.is_admin && (
          <Menu.Item component={Link} to="/admin">
            Administration
          </Menu.Item>
        )}
        <Menu.Item onClick={() => signOut.mutate()}>Sign out</Menu.Item>
        <Menu.Divider />
        <Menu.Label>For research. Not a medical device.</Menu.Label>
      </Menu.Dropdown>
    </Menu>
  );
}
