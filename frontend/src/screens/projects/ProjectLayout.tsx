import { Button, Container, Group } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { Link, Navigate, Outlet, useLocation } from "react-router";
import { projectQuery } from "../../api/queries";
import { useIdParam } from "../../shell/hooks";
import { Loaded } from "../../shell/states";
import { SyntheticBadge } from "../../shell/SyntheticBadge";
import { TopBar } from "../../shell/TopBar";
import { type Project, hasRole } from "./roles";

const TABS = {
  "": "Slides",
  work: "Outlining",
  studies: "Studies",
  models: "Models",
  labels: "Labels",
  members: "People",
};

function Layout({ project }: { project: Project }) {
  const current = useLocation().pathname.split("/")[3] ?? "";
  const base = `/projects/${project.id}`;
  const isReader = !hasRole(project, "viewer");
  if (isReader && current !== "studies") return <Navigate to={`${base}/studies`} replace />;
  const tabs = (
    <Group component="nav" gap={2} ml="md" wrap="nowrap" flex="none">
      {Object.entries(isReader ? {} : TABS).map(([path, name]) => (
        <Button
          key={path}
          component={Link}
          to={path ? `${base}/${path}` : base}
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
      <TopBar
        title={project.name}
        beside={
          <>
            <SyntheticBadge project={project} />
            {tabs}
          </>
        }
      />
      <Container component="main" size={1280} py="lg">
        <Outlet context={project} />
      </Container>
    </>
  );
}

export function ProjectLayout() {
  const project = useQuery(projectQuery(useIdParam("projectId")));
  return (
    <Loaded query={project} isScreen>
      {(found) => <Layout project={found} />}
    </Loaded>
  );
}
