import {
  Anchor,
  Button,
  Checkbox,
  Group,
  NativeSelect,
  NumberInput,
  Paper,
  SimpleGrid,
  Stack,
  Text,
  Textarea,
  TextInput,
  Title,
} from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ReactNode, useRef, useState } from "react";
import { Link, useNavigate } from "react-router";
import { type Api, api, data, inProject, ofStudy } from "../../api/client";
import { membersQuery, useAction } from "../../api/queries";
import { FormDialog } from "../../shell/FormDialog";
import { Loaded } from "../../shell/states";
import { count } from "../../shell/words";
import { useAccount } from "../account/account";
import { useProject } from "../projects/roles";
import { ClassesEditor } from "./ClassesEditor";
import type { Design } from "./design";
import { ItemsEditor } from "./ItemsEditor";

const RULES = [
  { value: "unanimous", label: "Unanimous, or else unknown" },
  { value: "majority", label: "Majority" },
];

/** Who can be given a reading: the members, and an administrator who is none. */
export function useCandidates(projectId: number): Api["Member"][] {
  const { user } = useAccount();
  const members = useQuery(membersQuery(projectId)).data ?? [];
  return members.some(({ id }) => id === user.id)
    ? members
    : [...members, { ...user, role: "owner" }];
}

function Section({ title, children }: { title: string; children: ReactNode }) {
  return (
    <Paper component="section" withBorder p="md">
      <Stack gap="xs">
        <Title order={3}>{title}</Title>
        {children}
      </Stack>
    </Paper>
  );
}

export function Readers(props: {
  projectId: number;
  readers: number[];
  onChange(ids: number[]): void;
}) {
  return (
    <>
      <Checkbox.Group
        role="group"
        aria-label="Readers"
        value={props.readers.map(String)}
        onChange={(ids) => props.onChange(ids.map(Number))}
      >
        <Group>
          {useCandidates(props.projectId).map(({ id, name, role }) => (
            <Checkbox key={id} value={String(id)} label={name} description={role} />
          ))}
        </Group>
      </Checkbox.Group>
      <Text size="sm" c="dimmed">
        Choose two or more. Nobody sees another's votes before the study closes. Only the role of
        reader also hides the slides and their labels, so the report names whoever has another.{" "}
        <Anchor
          component={Link}
          to={`/projects/${props.projectId}/members`}
          target="_blank"
          inherit
        >
          Invite readers
        </Anchor>
      </Text>
    </>
  );
}

function Editor({ draft, options }: { draft?: Api["StudyDetail"]; options: Api["StudyOptions"] }) {
  const project = useProject();
  const navigate = useNavigate();
  const base = `/projects/${project.id}/studies`;
  const [name, setName] = useState(draft?.name ?? "Mitosis subtypes");
  const [design, setDesign] = useState((draft?.design ?? options.default_design) as Design);
  const [isStarting, setStarting] = useState(false);
  const part = {
    design,
    set: (change: Partial<Design>) => setDesign((now) => ({ ...now, ...change })),
  };
  const [settled] = useDebouncedValue(design, 300);
  const preview = useQuery({
    queryKey: ["study-preview", project.id, settled],
    queryFn: () =>
      data(
        api.POST("/api/projects/{project_id}/studies/preview/", {
          ...inProject(project.id),
          body: settled,
        }),
      ),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });

  // A start that is refused has already made the draft, which the next try must not make again.
  const savedId = useRef(draft?.id);
  const save = async () => {
    const body = { name, design };
    const saving = savedId.current
      ? api.PUT("/api/studies/{study_id}/", { ...ofStudy(savedId.current), body })
      : api.POST("/api/projects/{project_id}/studies/", { ...inProject(project.id), body });
    return (savedId.current = (await data(saving)).id);
  };
  const start = async () => data(api.POST("/api/studies/{study_id}/start/", ofStudy(await save())));
  const saveDraft = useAction(save, { onSuccess: () => navigate(base) });
  const remove = useAction(() => api.DELETE("/api/studies/{study_id}/", ofStudy(draft!.id)), {
    onSuccess: () => navigate(base),
  });

  const found = preview.error ? undefined : preview.data;
  const summary =
    found &&
    `${count(found.items, "item")} from ${count(found.cases, "case")}; each reader sees ${count(found.showings, "picture")}.`;
  const obstacle =
    preview.error?.message ?? (design.readers.length < 2 ? "Choose two or more readers." : null);
  return (
    <Stack maw={1040} mx="auto">
      <Title order={2}>{draft ? "Draft study" : "New study"}</Title>
      <TextInput
        label="Name"
        value={name}
        onChange={(event) => setName(event.target.value)}
        maw={420}
      />
      <Section title="Items">
        <ItemsEditor {...part} options={options} />
      </Section>
      <Section title="Readers">
        <Readers
          projectId={project.id}
          readers={design.readers}
          onChange={(readers) => part.set({ readers })}
        />
      </Section>
      <Section title="Classes">
        <ClassesEditor {...part} />
      </Section>
      <Section title="Conduct">
        <SimpleGrid cols={{ base: 1, sm: 3 }}>
          <NumberInput
            label="Practice items"
            description="They come first and do not count."
            min={0}
            allowDecimal={false}
            value={design.practice_items}
            onChange={(value) => part.set({ practice_items: Number(value) })}
          />
          <NumberInput
            label="Hidden repeats, %"
            description="For each reader's agreement with themselves."
            min={0}
            max={50}
            allowDecimal={false}
            value={Math.round(100 * design.repeat_share)}
            onChange={(value) => part.set({ repeat_share: Number(value) / 100 })}
          />
          <NativeSelect
            label="Consensus"
            description="Decided for each level apart."
            data={RULES}
            value={design.consensus_rule}
            onChange={(e) =>
              part.set({ consensus_rule: e.target.value as Design["consensus_rule"] })
            }
          />
        </SimpleGrid>
        <Textarea
          label="Instructions to the readers"
          autosize
          minRows={2}
          value={design.instructions}
          onChange={(e) => part.set({ instructions: e.target.value })}
        />
      </Section>
      <Paper withBorder shadow="md" p="sm" pos="sticky" bottom={12} style={{ zIndex: 5 }}>
        <Group gap="xs" wrap="nowrap">
          <Text size="sm" mr="auto" role="status">
            {summary}{" "}
            <Text span inherit c="red.9">
              {obstacle}
            </Text>
          </Text>
          {draft && (
            <Button variant="subtle" color="red.9" flex="none" onClick={() => remove.mutate()}>
              Delete draft
            </Button>
          )}
          <Button
            variant="default"
            flex="none"
            loading={saveDraft.isPending}
            onClick={() => saveDraft.mutate()}
          >
            Save draft
          </Button>
          <Button
            flex="none"
            disabled={Boolean(obstacle) || !found}
            onClick={() => setStarting(true)}
          >
            Start the study
          </Button>
        </Group>
      </Paper>
      {isStarting && (
        <FormDialog
          title={`Start ${name}?`}
          submitLabel="Start"
          submit={start}
          onDone={({ id }) => navigate(`${base}/${id}`, { replace: true })}
          onClose={() => setStarting(false)}
        >
          <Text size="sm">{summary} Starting freezes the items, the classes and the rules.</Text>
        </FormDialog>
      )}
    </Stack>
  );
}

export function StudyEditor({ draft }: { draft?: Api["StudyDetail"] }) {
  const project = useProject();
  const options = useQuery({
    queryKey: ["study-options", project.id],
    queryFn: () =>
      data(api.GET("/api/projects/{project_id}/studies/options/", inProject(project.id))),
  });
  return <Loaded query={options}>{(found) => <Editor draft={draft} options={found} />}</Loaded>;
}

export const NewStudyPage = () => <StudyEditor />;
