import { Button, FileButton, Group, Stack, Text, Title } from "@mantine/core";
import { Dropzone } from "@mantine/dropzone";
import { useQuery } from "@tanstack/react-query";
import { useRef, useState } from "react";
import { useSearchParams } from "react-router";
import { complain, isUnfinished, membersQuery, summaryQuery } from "../../api/queries";
import { Empty, Problem } from "../../shell/states";
import { count } from "../../shell/words";
import { useAccount } from "../account/account";
import { hasRole, useProject } from "../projects/roles";
import { AddSlides } from "./AddSlides";
import { Arrivals, useArrivals } from "./Arrivals";
import { filterOf } from "./filter";
import { Filters } from "./Filters";
import { LabelsTable } from "./LabelsTable";
import { SlideTable } from "./SlideTable";
import { uploaderOf } from "./Uploader";

const TABLE_ENDINGS = [".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods"];
const isTable = (file: File) => TABLE_ENDINGS.some((end) => file.name.toLowerCase().endsWith(end));
const pathOf = (file: File & { path?: string }) =>
  (file.webkitRelativePath || file.path || file.name).replace(/^\.?\//, "");

export function SlidesPage() {
  const project = useProject();
  const isOwner = hasRole(project, "owner");
  const [params, setParams] = useSearchParams();
  const filter = filterOf(params);
  // The list does not wait for this, the one request that grows with the project.
  const found = useQuery(summaryQuery(project.id)).data;
  const isEmpty = found !== undefined && found.count + found.binned === 0;
  const members = useQuery(membersQuery(project.id)).data ?? [];
  const uploader = uploaderOf(project.id, useAccount().user.id);
  const { jobs, error } = useArrivals(uploader);
  const isArriving = Boolean(uploader.progress) || (jobs?.some(isUnfinished) ?? !error);
  const [isAdding, setAdding] = useState(false);
  const { tables } = uploader;
  const resetTableButton = useRef<() => void>(null);

  const take = (files: File[], mpp: number | null) => {
    const slides = files.filter((file) => !isTable(file) && !file.name.startsWith("."));
    if (slides.length && uploader.progress)
      return complain("Wait until the upload that is under way has ended.");
    if (slides.length)
      void uploader.add(
        slides.map((file) => ({ file, path: pathOf(file) })),
        mpp,
      );
    uploader.setTables(files.filter(isTable).map((file) => ({ file, waits: slides.length > 0 })));
  };
  const takeTable = (file: File | null) => {
    uploader.setTables(file ? [{ file, waits: false }] : []);
    resetTableButton.current?.();
  };
  const setFilter = (name: string, value: string) => {
    const next = new URLSearchParams({
      ...filterOf(new URLSearchParams(location.search)),
      [name]: value,
    });
    setParams(filterOf(next), { replace: true });
  };
  const addButton = isOwner && <Button onClick={() => setAdding(true)}>Add slides</Button>;
  const [table] = tables;

  return (
    <Stack>
      <Arrivals uploader={uploader} jobs={jobs ?? []} />
      <Problem error={error} />
      {table?.waits && isArriving && (
        <Text size="sm">{table.file.name} waits for the slides. You will then see its labels.</Text>
      )}
      {isEmpty && !isArriving && (
        <Empty title="No slides yet" action={addButton}>
          {isOwner
            ? "Drop slides, images or whole folders anywhere on this page."
            : "An owner of the project can add them."}
        </Empty>
      )}
      {!isEmpty && (
        <>
          <Group>
            <Title order={2}>
              {filter.binned ? "Bin" : found ? count(found.count, "slide") : "Slides"}
            </Title>
            <Group gap="xs" ml="auto">
              {isOwner && (
                <FileButton
                  onChange={takeTable}
                  resetRef={resetTableButton}
                  accept={[...TABLE_ENDINGS, ".txt"].join()}
                  inputProps={{ "aria-label": "Labels table" }}
                >
                  {(props) => (
                    <Button variant="default" {...props}>
                      Labels from a table
                    </Button>
                  )}
                </FileButton>
              )}
              {addButton}
            </Group>
          </Group>
          {found && (
            <Filters filter={filter} summary={found} members={members} onChange={setFilter} />
          )}
          <SlideTable filter={filter} members={members} />
        </>
      )}
      {isOwner && !isAdding && (
        <Dropzone.FullScreen
          withinPortal={false}
          activateOnKeyboard={false}
          onDrop={(files) => take(files, null)}
          inputProps={{ "aria-label": "Dropped files" }}
        >
          <Text size="xl" fw={600} ta="center" mt="40vh">
            Drop to add to {project.name}
          </Text>
        </Dropzone.FullScreen>
      )}
      {isAdding && <AddSlides onFiles={take} onClose={() => setAdding(false)} />}
      {table && !(table.waits && isArriving) && (
        <LabelsTable
          key={tables.length}
          table={table.file}
          onClose={() => uploader.setTables(tables.slice(1))}
        />
      )}
    </Stack>
  );
}
