import { NativeSelect, ScrollArea, SimpleGrid, Table, Text } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useId, useState } from "react";
import { type Api, postForm } from "../../api/client";
import { FormDialog } from "../../shell/FormDialog";
import { Messages } from "../../shell/Messages";
import { Loaded, Problem } from "../../shell/states";
import { count } from "../../shell/words";
import { useProject } from "../projects/roles";

const FIELDS = ["file", "case", "diagnosis", "split", "specimen", "site"];
const CHANGES_SHOWN = 300;

function Changes({ changes }: { changes: Api["LabelChange"][] }) {
  if (!changes.length) return null;
  return (
    <ScrollArea.Autosize mah={280} type="auto" viewportProps={{ tabIndex: 0 }}>
      <Table stickyHeader verticalSpacing={3}>
        <Table.Thead>
          <Table.Tr>
            {["Slide", "Label", "Now", "Becomes"].map((name) => (
              <Table.Th key={name}>{name}</Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {/* What overwrites something comes first. */}
          {changes
            .toSorted((a, b) => Number(Boolean(b.old)) - Number(Boolean(a.old)))
            .slice(0, CHANGES_SHOWN)
            .map((change, index) => (
              <Table.Tr key={index}>
                <Table.Td>{change.name}</Table.Td>
                <Table.Td>{change.field}</Table.Td>
                <Table.Td c={change.old ? "red.9" : "dimmed"}>{change.old || "–"}</Table.Td>
                <Table.Td fw={600}>{change.new}</Table.Td>
              </Table.Tr>
            ))}
        </Table.Tbody>
        {changes.length > CHANGES_SHOWN && (
          <Table.Caption>… and {changes.length - CHANGES_SHOWN} more</Table.Caption>
        )}
      </Table>
    </ScrollArea.Autosize>
  );
}

/** Shows what a table would change, and applies it only then. */
export function LabelsTable({ table, onClose }: { table: File; onClose(): void }) {
  const url = `/api/projects/${useProject().id}/slides/labels/`;
  const [chosen, setChosen] = useState<Record<string, string>>({});
  const send = (apply: boolean) =>
    postForm<Api["LabelsReport"]>(url, { table, apply, mapping: JSON.stringify(chosen) });
  const preview = useQuery({
    queryKey: ["labels-preview", useId(), chosen],
    queryFn: () => send(false),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <FormDialog
      title={`Labels from ${table.name}`}
      size="xl"
      submitLabel="Apply"
      submit={() => send(true)}
      isBlocked={!preview.data?.changes.length || preview.isPlaceholderData}
      onClose={onClose}
    >
      {preview.error ? (
        <Problem error={preview.error} />
      ) : (
        <Loaded query={preview}>
          {({ columns, mapping, matched, changes, problems }) => (
            <>
              <SimpleGrid cols={3} verticalSpacing="xs">
                {FIELDS.map((field) => (
                  <NativeSelect
                    key={field}
                    label={`Column for ${field}`}
                    data={[{ value: "", label: "none" }, ...columns]}
                    value={chosen[field] ?? mapping[field] ?? ""}
                    onChange={(event) => setChosen({ ...chosen, [field]: event.target.value })}
                  />
                ))}
              </SimpleGrid>
              <Text size="sm">
                <b>
                  {count(matched, "slide")} matched, {count(changes.length, "change")}.
                </b>{" "}
                Other columns are kept with each slide. An empty cell changes nothing.
              </Text>
              <Messages title={count(problems.length, "problem")} color="red" lines={problems} />
              <Changes changes={changes} />
            </>
          )}
        </Loaded>
      )}
    </FormDialog>
  );
}
