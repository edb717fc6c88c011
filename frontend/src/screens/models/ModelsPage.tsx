import { Anchor, Badge, Button, Checkbox, Group, Paper, Stack, Title } from "@mantine/core";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";
import { modelsQuery } from "../../api/queries";
import { JobProgress } from "../../shell/JobProgress";
import { Empty, Loaded } from "../../shell/states";
import { comparisonOf } from "../evaluation/outcomes";
import { hasRole, useProject } from "../projects/roles";
import { Corrections } from "../review/Corrections";
import { Evaluations } from "./Evaluations";
import { ImportDialog } from "./ImportDialog";
import { TrainDialog } from "./TrainDialog";

export function ModelsPage() {
  const project = useProject();
  const models = useQuery(modelsQuery(project.id));
  const [dialog, setDialog] = useState<"train" | "import" | null>(null);
  const [ticked, setTicked] = useState<string[]>([]);
  const actions = hasRole(project, "owner") && (
    <Group gap="xs">
      <Button variant="default" onClick={() => setDialog("import")}>
        Import
      </Button>
      <Button onClick={() => setDialog("train")}>Train a model</Button>
    </Group>
  );
  return (
    <Loaded query={models}>
      {(all) => (
        <Stack>
          {all.length ? (
            <Group gap="xs">
              <Title order={2} mr="auto">
                Models
              </Title>
              {ticked.length > 1 && (
                <Button
                  component={Link}
                  variant="light"
                  to={comparisonOf(project.id, ticked.map(Number))}
                >
                  Compare {ticked.length}
                </Button>
              )}
              {actions}
            </Group>
          ) : (
            <Empty title="No model yet" action={actions}>
              A DCIS model learns from the slides' diagnoses and from any verified outlines. A
              mitosis model learns from marks and closed studies. Each then shows a layer on the
              slides, and you can look at where it is wrong.
            </Empty>
          )}
          <Corrections />
          <Checkbox.Group value={ticked} onChange={setTicked}>
            <Stack>
              {all.map((model) => (
                <Paper key={model.id} withBorder p="md">
                  <Stack gap={6}>
                    <Group gap="xs">
                      <Anchor component={Link} to={String(model.id)} fw={600}>
                        {model.name}
                      </Anchor>
                      <Badge color="gray">{model.recipe}</Badge>
                    </Group>
                    <JobProgress job={model.job} />
                    <Evaluations model={model} ticks={all.length > 1} />
                  </Stack>
                </Paper>
              ))}
            </Stack>
          </Checkbox.Group>
          {dialog === "train" && <TrainDialog onClose={() => setDialog(null)} />}
          {dialog === "import" && <ImportDialog onClose={() => setDialog(null)} />}
        </Stack>
      )}
    </Loaded>
  );
}
