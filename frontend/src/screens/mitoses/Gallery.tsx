import { Button, CloseButton, Group, Stack, Text, UnstyledButton } from "@mantine/core";
import type { Api } from "../../api/client";
import { regionUrl } from "../../api/queries";
import { type GalleryState, LOOK_ALIKE, SUBTYPES } from "./useGallery";

const CROP_MICRONS = 32;
const SIDE = 76;
const CANNOT_TELL = "cannot tell";
const SIGNS: Record<string, string> = { [LOOK_ALIKE]: "✗", [CANNOT_TELL]: "?" };

export function Gallery({ slide, gallery }: { slide: Api["SlideDetail"]; gallery: GalleryState }) {
  const { rank, total, near, label } = gallery;
  const current = near.find((found) => found.rank === rank);
  const side = CROP_MICRONS / (slide.mpp ?? 1);
  const button = (text: string, name: string, variant = "default") => (
    <Button key={text} size="compact-sm" fz="xs" variant={variant} onClick={() => label(name)}>
      {text}
    </Button>
  );
  return (
    <Stack role="region" aria-label="Gallery" p="xs" gap={6} bg="white">
      <Group justify="space-between" wrap="nowrap">
        <Text size="sm" role="status">
          <b>
            {rank + 1} of {total.toLocaleString("en")}
          </b>
          {current && ` · the model says ${current.kind}, score ${current.score.toFixed(2)}`}
          {current?.isStudied
            ? ` · a study's readers ${current.marked === CANNOT_TELL ? "disagreed" : `agreed on ${current.marked}`}`
            : current?.marked && ` · marked as ${current.marked}`}
          {rank === total - 1 && current?.marked && " · that was the last one"}
        </Text>
        <CloseButton aria-label="Close the gallery" onClick={gallery.close} />
      </Group>
      <Group gap={6} h={SIDE + 28} p={2} style={{ overflow: "hidden" }}>
        {near.map(({ x, y, marked, ...found }) => (
          <UnstyledButton
            key={found.rank}
            aria-current={found.rank === rank}
            w={SIDE + 6}
            flex="none"
            onClick={() => gallery.goTo(found.rank)}
          >
            <img
              className="thumbnail"
              alt={`Detection ${found.rank + 1}`}
              width={SIDE + 6}
              height={SIDE + 6}
              style={{ border: `3px solid ${found.rank === rank ? "#1a1b1e" : "white"}` }}
              src={regionUrl(slide.id, [x - side / 2, y - side / 2, side, side], 2 * SIDE)}
            />
            <Text size="xs" ta="center" truncate c={marked ? undefined : "dimmed"}>
              {marked ? `${SIGNS[marked] ?? "✓"} ${marked}` : found.score.toFixed(2)}
            </Text>
          </UnstyledButton>
        ))}
      </Group>
      {gallery.canEdit && current && (
        <Group gap={6}>
          <Button size="compact-sm" fz="xs" onClick={gallery.accept}>
            {current.marked ? `Keep as ${current.marked}` : `Accept as ${current.kind}`} (A)
          </Button>
          {button("Reject (R)", LOOK_ALIKE, "light")}
          {SUBTYPES.map((name, key) => button(`${key ? name : "no subtype"} (${key})`, name))}
        </Group>
      )}
    </Stack>
  );
}
