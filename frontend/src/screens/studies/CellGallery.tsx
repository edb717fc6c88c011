import { Anchor, Modal, Pagination, SimpleGrid, Text } from "@mantine/core";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, api, data } from "../../api/client";
import { Loaded } from "../../shell/states";
import { count } from "../../shell/words";

const PAGE = 60;

export interface Cell {
  scale: string;
  first_rater: string;
  first_said: string;
  second_rater: string;
  second_said: string;
}

export function CellGallery({
  study,
  model,
  cell,
  onClose,
}: {
  study: Api["StudyDetail"];
  model: number | null;
  cell: Cell;
  onClose(): void;
}) {
  const [page, setPage] = useState(1);
  const path = { study_id: study.id, model_id: model ?? 0 };
  const params = { path, query: { ...cell, offset: (page - 1) * PAGE } };
  const items = useQuery({
    queryKey: ["cell", params],
    queryFn: () =>
      model
        ? data(api.GET("/api/studies/{study_id}/models/{model_id}/cell/", { params }))
        : data(api.GET("/api/studies/{study_id}/cell/", { params })),
    placeholderData: keepPreviousData,
  });
  const card = ({ number, slide, file, x, y, consensus, answers }: Api["CellItem"]) => (
    <div
      key={number}
      title={Object.entries(answers)
        .map((pair) => pair.join(": "))
        .join("\n")}
    >
      <img
        className="thumbnail"
        style={{ width: "100%", aspectRatio: 1 }}
        loading="lazy"
        alt={`Item ${number + 1}`}
        src={`/api/studies/${study.id}/items/${number}/crop.jpg`}
      />
      <Anchor
        href={`/slides/${slide}?at=${Math.round(x)},${Math.round(y)},2`}
        target="_blank"
        size="xs"
        display="block"
        truncate
      >
        {file}
      </Anchor>
      <Text size="xs" c="dimmed">
        Consensus: {consensus}
      </Text>
    </div>
  );
  return (
    <Modal
      opened
      onClose={onClose}
      size={1100}
      title={`${cell.second_rater}: ${cell.second_said} · ${cell.first_rater}: ${cell.first_said}`}
    >
      <Loaded query={items}>
        {(found) => (
          <>
            <Text size="sm" mb="xs">
              {count(found.count, "item")}
            </Text>
            <SimpleGrid cols={{ base: 3, sm: 6 }} spacing="xs">
              {found.items.map(card)}
            </SimpleGrid>
            <Pagination
              hideWithOnePage
              mt="sm"
              total={Math.ceil(found.count / PAGE)}
              value={page}
              onChange={setPage}
            />
          </>
        )}
      </Loaded>
    </Modal>
  );
}
