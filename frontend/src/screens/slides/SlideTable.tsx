import { Anchor, Badge, Button, Checkbox, Group, Paper, Table, Text } from "@mantine/core";
import { useIntersection } from "@mantine/hooks";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { memo, useCallback, useEffect, useState } from "react";
import { Link } from "react-router";
import { type Api, api, data } from "../../api/client";
import { complain, queryClient, slideQuery, thumbnailUrl } from "../../api/queries";
import { Loaded } from "../../shell/states";
import { hasRole, useProject } from "../projects/roles";
import { withQuery } from "./filter";
import { Selection } from "./Selection";

const COLUMNS = ["Slide", "Case", "Diagnosis", "Split", "Specimen", "Site", "Annotator", "Scale"];
/** A tablet held upright has no room for these; the viewer's Slide tab has them. */
const shownFrom = (column?: string) =>
  column === "Specimen" || column === "Site" ? "md" : undefined;

interface RowProps {
  slide: Api["SlideRow"];
  /** Null in the bin. */
  to: string | null;
  annotator: string | undefined;
  /** Null for those who may not edit. */
  isTicked: boolean | null;
  onTick(id: number): void;
}

const Row = memo(function Row({ slide, to, annotator, isTicked, onTick }: RowProps) {
  const title = (
    <Group gap="sm" wrap="nowrap">
      <img
        className="thumbnail"
        src={thumbnailUrl(slide)}
        width={72}
        height={48}
        loading="lazy"
        style={{ flex: "none", width: 72 }}
        alt=""
      />
      <div style={{ overflowWrap: "anywhere", minWidth: 150 }}>
        {slide.name}
        <Text size="xs" c={slide.problem ? "red.9" : "dimmed"}>
          {slide.problem ?? slide.folder}
        </Text>
      </div>
    </Group>
  );
  return (
    <Table.Tr bg={isTicked ? "violet.0" : undefined}>
      {isTicked !== null && (
        <Table.Td>
          <Checkbox
            aria-label={`Tick ${slide.name}`}
            checked={isTicked}
            onChange={() => onTick(slide.id)}
          />
        </Table.Td>
      )}
      <Table.Td>
        {to ? (
          <Anchor
            component={Link}
            to={to}
            size="sm"
            fw={500}
            onPointerEnter={() => queryClient.prefetchQuery(slideQuery(slide.id))}
          >
            {title}
          </Anchor>
        ) : (
          title
        )}
      </Table.Td>
      {[slide.case, slide.diagnosis, slide.split, slide.specimen, slide.site, annotator].map(
        (text, index) => (
          <Table.Td
            key={index}
            visibleFrom={shownFrom(COLUMNS[index + 1])}
            style={{ whiteSpace: "nowrap" }}
          >
            {text}
          </Table.Td>
        ),
      )}
      <Table.Td style={{ whiteSpace: "nowrap" }}>
        {slide.mpp ? (
          `${Number(slide.mpp.toPrecision(3))} µm/px`
        ) : (
          <Badge color="orange" miw="max-content">
            scale unknown
          </Badge>
        )}
      </Table.Td>
    </Table.Tr>
  );
});

export function SlideTable({
  filter,
  members,
}: {
  filter: Record<string, string>;
  members: Api["Member"][];
}) {
  const project = useProject();
  const path = { project_id: project.id };
  const pages = useInfiniteQuery({
    queryKey: ["slides", project.id, filter],
    queryFn: ({ pageParam }) =>
      data(
        api.GET("/api/projects/{project_id}/slides/", {
          params: { path, query: { ...filter, after: pageParam } },
        }),
      ),
    initialPageParam: null as number | null,
    getNextPageParam: (page) => page.next_after,
    placeholderData: keepPreviousData,
  });
  const { ref: end, entry } = useIntersection({ rootMargin: "400px" });
  const { hasNextPage, isFetching, fetchNextPage } = pages;
  useEffect(() => {
    if (entry?.isIntersecting && hasNextPage && !isFetching) void fetchNextPage();
    // Only a new sighting of the end loads more; a page that arrives has not moved it yet.
    // oxlint-disable-next-line react-hooks/exhaustive-deps
  }, [entry]);

  // Ticks belong to one filter: a bulk edit must never reach slides that are out of sight.
  const view = JSON.stringify(filter);
  const [ticks, setTicks] = useState({ view, ids: new Set<number>() });
  const ticked = ticks.view === view ? ticks.ids : new Set<number>();
  const setTicked = (ids: number[]) => setTicks({ view, ids: new Set(ids) });
  const onTick = useCallback(
    (id: number) =>
      setTicks((now) => {
        const ids = new Set(now.view === view ? now.ids : []);
        if (!ids.delete(id)) ids.add(id);
        return { view, ids };
      }),
    [view],
  );
  const tickAll = () =>
    data(
      api.GET("/api/projects/{project_id}/slides/ids/", { params: { path, query: filter } }),
    ).then(({ ids }) => setTicked(ids), complain);

  const isOwner = hasRole(project, "owner");
  const table = (slides: Api["SlideRow"][]) => (
    <Paper withBorder p="xs" style={{ overflowX: "auto" }}>
      <Table highlightOnHover verticalSpacing={4}>
        <Table.Thead>
          <Table.Tr>
            {isOwner && (
              <Table.Th w={36}>
                <Checkbox
                  aria-label="Tick all"
                  checked={ticked.size > 0}
                  indeterminate={ticked.size > 0 && ticked.size < slides.length}
                  onChange={() => (ticked.size ? setTicked([]) : tickAll())}
                />
              </Table.Th>
            )}
            {COLUMNS.map((name) => (
              <Table.Th key={name} visibleFrom={shownFrom(name)}>
                {name}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {slides.map((slide) => (
            <Row
              key={slide.id}
              slide={slide}
              to={filter.binned ? null : withQuery(`/slides/${slide.id}`, filter)}
              annotator={members.find(({ id }) => id === slide.assignee)?.name}
              isTicked={isOwner ? ticked.has(slide.id) : null}
              onTick={onTick}
            />
          ))}
        </Table.Tbody>
      </Table>
      {!slides.length && (
        <Text c="dimmed" ta="center" p="xl">
          {filter.binned ? "The bin holds no such slide." : "No slide passes these filters."}
        </Text>
      )}
      {hasNextPage && (
        <Button
          ref={end}
          variant="subtle"
          fullWidth
          loading={isFetching}
          onClick={() => fetchNextPage()}
        >
          More slides
        </Button>
      )}
    </Paper>
  );
  return (
    <>
      <Loaded query={pages}>{(all) => table(all.pages.flatMap((page) => page.results))}</Loaded>
      {ticked.size > 0 && (
        <Selection
          slides={[...ticked]}
          isBin={Boolean(filter.binned)}
          onClear={() => setTicked([])}
        />
      )}
    </>
  );
}
