import { Anchor, Group, NativeSelect, NumberInput, Table, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link, useNavigate } from "react-router";
import { type Api, api, data, inProject } from "../../api/client";
import { modelsQuery } from "../../api/queries";
import { FormDialog } from "../../shell/FormDialog";
import { Messages } from "../../shell/Messages";
import { Loaded, Problem } from "../../shell/states";
import { count, duration } from "../../shell/words";
import { useProject } from "../projects/roles";
import { RECIPES } from "./recipes";

const NETWORKS = [
  { value: "", label: "The recipe's own" },
  { value: "small", label: "Small, from scratch: quick, no download" },
];
const TYPING_REST_MS = 400;

/** The server always sends it whole. */
type Plan = Required<Api["TrainingPlan"]>;

function Counts({ plan }: { plan: Plan }) {
  const counted = (split: string, name: string) =>
    plan.counts.find((each) => each.split === split && each.diagnosis === name)?.slides ?? 0;
  const body = ["train", "validation", "test"].map((split) => [
    split,
    ...plan.classes.map((name) => counted(split, name).toLocaleString("en")),
  ]);
  return (
    <>
      <Table.ScrollContainer minWidth={0}>
        <Table
          withTableBorder
          verticalSpacing={4}
          data={{ head: [plan.counted, ...plan.classes], body }}
        />
      </Table.ScrollContainer>
      <Text size="sm" c="dimmed">
        {plan.counted === "Slides" &&
          `${count(plan.outlined_slides, "training slide")} with verified outlines. `}
        The model never sees the test slides.{" "}
        {!plan.obstacles.length && <b>It should take about {duration(plan.expected_seconds)}.</b>}
      </Text>
      <Messages color="red" lines={plan.obstacles} />
      <Messages color="blue" lines={plan.notes} />
    </>
  );
}

/** Text such as `seed=1 mpp=2`. */
const typedSettings = (text: string) =>
  Object.fromEntries(
    text
      .split(/\s+(?=\w+\s*=)/)
      .filter((pair) => pair.trim())
      .map((pair) => [pair.split("=")[0]!.trim(), pair.slice(pair.indexOf("=") + 1).trim()]),
  );

export function TrainDialog({ slides, onClose }: { slides?: number[]; onClose(): void }) {
  const project = useProject();
  const navigate = useNavigate();
  const taken = useQuery(modelsQuery(project.id)).data?.map(({ name }) => name) ?? [];
  const numbered = [...taken, ""].map((_, index) => `Model ${taken.length + 1 + index}`);
  const [form, setForm] = useState({
    name: null as string | null,
    recipe: "dcis",
    more: "",
    chosen: {} as Record<string, string>,
  });
  const name = form.name ?? numbered.find((each) => !taken.includes(each))!;
  const set = (key: string, value: string | number) =>
    setForm({ ...form, chosen: { ...form.chosen, [key]: String(value) } });
  const chosen = Object.entries(form.chosen).filter(([, value]) => value);
  const settings = { ...Object.fromEntries(chosen), ...typedSettings(form.more) };
  const choice = { recipe: form.recipe, settings, slides };
  const [rested] = useDebouncedValue(JSON.stringify(choice), TYPING_REST_MS);
  const plan = useQuery({
    queryKey: ["training-plan", project.id, rested],
    queryFn: () =>
      data(
        api.POST("/api/projects/{project_id}/training-plan/", {
          ...inProject(project.id),
          body: JSON.parse(rested),
        }),
      ),
    gcTime: 0,
  });
  const limit = (key: string, label: string) => (
    <NumberInput
      label={label}
      placeholder="as the recipe says"
      min={1}
      allowDecimal={false}
      onChange={(value) => set(key, value)}
    />
  );
  return (
    <FormDialog
      title="Train a model"
      size="xl"
      submitLabel="Start training"
      isBlocked={plan.data?.obstacles?.length !== 0}
      submit={() =>
        data(
          api.POST("/api/projects/{project_id}/models/", {
            ...inProject(project.id),
            body: { name, ...choice },
          }),
        )
      }
      onDone={(model) => navigate(`/projects/${project.id}/models/${model.id}`)}
      onClose={onClose}
    >
      <TextInput
        label="Name"
        required
        value={name}
        onChange={(event) => setForm({ ...form, name: event.target.value })}
        data-autofocus
      />
      <Group grow>
        <NativeSelect
          label="Recipe"
          data={RECIPES}
          onChange={(event) => setForm({ ...form, recipe: event.target.value })}
        />
        <NativeSelect
          label="Network"
          data={NETWORKS}
          onChange={(event) => set("encoder", event.target.value)}
        />
      </Group>
      <Group grow>
        {limit("max_epochs", "At most, epochs")}
        {limit("max_minutes", "At most, minutes")}
      </Group>
      <TextInput
        label="Other settings"
        placeholder="seed=1 encoder=hf-hub:owner/name"
        onChange={(event) => setForm({ ...form, more: event.target.value })}
      />
      <Text size="sm">
        {slides ? (
          `From the ${count(slides.length, "ticked slide")}.`
        ) : (
          <>
            From all of the project's slides. To choose some,{" "}
            <Anchor component={Link} to={`/projects/${project.id}`} inherit>
              tick them in the list
            </Anchor>{" "}
            and press Train.
          </>
        )}
      </Text>
      {plan.error ? (
        <Problem error={plan.error} />
      ) : (
        <Loaded query={plan}>{(found) => <Counts plan={found as Plan} />}</Loaded>
      )}
    </FormDialog>
  );
}
