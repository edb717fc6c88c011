import {
  Button,
  Checkbox,
  CloseButton,
  ColorInput,
  Fieldset,
  Group,
  NativeSelect,
  NumberInput,
  Paper,
  Stack,
  Table,
  TagsInput,
  Textarea,
  TextInput,
  Title,
} from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, inProject } from "../../api/client";
import { drawingQuery, useAction } from "../../api/queries";
import { patched } from "../../shell/lists";
import { Loaded } from "../../shell/states";
import { hasRole, useProject } from "./roles";

type Label = Api["LabelSpec"];
const KEYS = [{ value: "", label: "none" }, ..."1234567890"];
const WIDTHS = {
  Label: 170,
  Colour: 140,
  Key: 105,
  "Left out of training": 160,
  Fields: undefined,
};
const NEW_LABEL: Label = {
  id: null,
  name: "",
  colour: "#1e88e5",
  key: null,
  is_uncertain: false,
  fields: [],
};

function Fields({ label, onChange }: { label: Label; onChange(fields: Label["fields"]): void }) {
  const change = (index: number, part: Partial<Api["LabelField"]> | null) =>
    onChange(patched(label.fields, index, part));
  return (
    <Stack gap={4} align="flex-start">
      {label.fields.map((field, index) => (
        <Group key={index} gap={4} wrap="nowrap" w="100%" align="flex-start">
          <TextInput
            aria-label="Field"
            placeholder="Field"
            w={150}
            value={field.name}
            required
            onChange={(e) => change(index, { name: e.target.value })}
          />
          <TagsInput
            aria-label={`Choices for ${field.name}`}
            placeholder={field.options.length ? "" : "Free text, or type choices"}
            flex={1}
            value={field.options}
            onChange={(options) => change(index, { options })}
          />
          <CloseButton
            mt={4}
            aria-label={`Remove ${field.name}`}
            onClick={() => change(index, null)}
          />
        </Group>
      ))}
      <Button
        size="compact-sm"
        variant="subtle"
        mt={4}
        onClick={() => onChange([...label.fields, { name: "", options: [] }])}
      >
        Add a field
      </Button>
    </Stack>
  );
}

function LabelRow({
  label,
  onChange,
}: {
  label: Label;
  onChange(change: Partial<Label> | null): void;
}) {
  const { name } = label;
  return (
    <Table.Tr style={{ verticalAlign: "top" }}>
      <Table.Td w={WIDTHS.Label}>
        <TextInput
          aria-label="Label"
          value={name}
          required
          onChange={(e) => onChange({ name: e.target.value })}
        />
      </Table.Td>
      <Table.Td w={WIDTHS.Colour}>
        <ColorInput
          aria-label={`Colour of ${name}`}
          withEyeDropper={false}
          value={label.colour}
          onChange={(colour) => onChange({ colour })}
        />
      </Table.Td>
      <Table.Td w={WIDTHS.Key}>
        <NativeSelect
          aria-label={`Key of ${name}`}
          data={KEYS}
          value={label.key ?? ""}
          onChange={(e) => onChange({ key: e.target.value || null })}
        />
      </Table.Td>
      <Table.Td w={WIDTHS["Left out of training"]}>
        <Checkbox
          mt={8}
          aria-label={`Training leaves out ${name}`}
          checked={label.is_uncertain}
          onChange={(e) => onChange({ is_uncertain: e.target.checked })}
        />
      </Table.Td>
      <Table.Td>
        <Fields label={label} onChange={(fields) => onChange({ fields })} />
      </Table.Td>
      <Table.Td w={80}>
        <Button
          size="compact-sm"
          mt={4}
          variant="subtle"
          color="red.9"
          onClick={() => onChange(null)}
        >
          Remove
        </Button>
      </Table.Td>
    </Table.Tr>
  );
}

function Form({ saved }: { saved: Api["DrawingSettings"] }) {
  const project = useProject();
  const [body, setBody] = useState(saved);
  const set = (change: Partial<typeof body>) => setBody({ ...body, ...change });
  const save = useAction(
    () => api.PUT("/api/projects/{project_id}/drawing/", { ...inProject(project.id), body }),
    {
      onSuccess: () => notifications.show({ message: "The labels and the protocol are saved." }),
    },
  );
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        save.mutate();
      }}
    >
      <Fieldset variant="unstyled" miw={0} disabled={!hasRole(project, "owner")}>
        <Stack>
          <Group
            justify="space-between"
            pos="sticky"
            top={0}
            bg="gray.0"
            py={4}
            style={{ zIndex: 5 }}
          >
            <Title order={2}>Labels and protocol</Title>
            <Button type="submit" disabled={body === saved} loading={save.isPending}>
              Save changes
            </Button>
          </Group>
          <Paper withBorder p="md">
            <Group align="flex-start">
              <Textarea
                label="Drawing protocol"
                description="Annotators open it in the viewer with the key I."
                autosize
                minRows={3}
                flex={1}
                value={body.protocol}
                onChange={(e) => set({ protocol: e.target.value })}
              />
              <NumberInput
                label="Verifiers for each slide"
                description="At most as many as there are other reviewers."
                min={0}
                max={10}
                allowDecimal={false}
                value={body.verifiers_needed}
                onChange={(value) => set({ verifiers_needed: Number(value) })}
              />
            </Group>
          </Paper>
          <Paper withBorder p="xs">
            <Table className="label-table">
              <Table.Thead>
                <Table.Tr>
                  {Object.entries(WIDTHS).map(([name, width]) => (
                    <Table.Th key={name} w={width}>
                      {name}
                    </Table.Th>
                  ))}
                </Table.Tr>
              </Table.Thead>
              <Table.Tbody>
                {body.labels.map((label, index) => (
                  <LabelRow
                    key={label.id ?? -index - 1}
                    label={label}
                    onChange={(change) => set({ labels: patched(body.labels, index, change) })}
                  />
                ))}
              </Table.Tbody>
            </Table>
            <Button
              variant="default"
              m="xs"
              onClick={() => set({ labels: [...body.labels, NEW_LABEL] })}
            >
              Add a label
            </Button>
          </Paper>
        </Stack>
      </Fieldset>
    </form>
  );
}

export function LabelsPage() {
  const settings = useQuery({
    ...drawingQuery(useProject().id),
    refetchOnMount: "always",
    refetchOnWindowFocus: false,
  });
  return (
    <Loaded query={settings}>
      {(saved) => <Form key={JSON.stringify(saved)} saved={saved} />}
    </Loaded>
  );
}
