import { Button, Container, Group } from "@mantine/core";
import { Link, Outlet, useLocation } from "react-router";
import { TopBar } from "../../shell/TopBar";

const TABS = { "/admin": "People", "/admin/audit": "Audit log" };

export function AdminLayout() {
  const current = useLocation().pathname;
  const tabs = (
    <Group component="nav" gap={2} ml="md" wrap="nowrap">
      {Object.entries(TABS).map(([path, name]) => (
        <Button
          key={path}
          component={Link}
          to={path}
          size="compact-md"
          fz="sm"
          variant={path === current ? "light" : "subtle"}
          color={path === current ? undefined : "dark"}
          aria-current={path === current ? "page" : undefined}
        >
          {name}
        </Button>
      ))}
    </Group>
  );
  return (
    <>
      <TopBar title="Administration" beside={tabs} />
      <Container component="main" size={1280} py="lg">
        <Outlet />
      </Container>
    </>
  );
}
