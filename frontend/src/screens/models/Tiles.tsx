import { Paper, SimpleGrid, Text, Title } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { regionUrl } from "../../api/queries";
import { tileParam } from "../viewer/address";

export interface Tile {
  slide: number;
  box: number[];
  caption: string;
  /** What the viewer should show besides, as a query. */
  layer?: string;
}

/** Places on slides as pictures, each of which opens its slide there. */
export function Tiles({
  title,
  tiles,
  children,
}: {
  title: string;
  tiles: Tile[];
  children: ReactNode;
}) {
  if (!tiles.length) return null;
  return (
    <Paper withBorder p="md" component="section" aria-label={title}>
      <Title order={3}>{title}</Title>
      <Text size="sm" c="dimmed" mb="xs">
        {children}
      </Text>
      <SimpleGrid cols={{ base: 3, sm: 6, md: 8 }} spacing="xs" verticalSpacing="xs">
        {tiles.map(({ slide, box, caption, layer }) => (
          <Link
            key={`${slide} ${box} ${caption}`}
            className="card-link"
            to={`/slides/${slide}?tile=${tileParam(box)}${layer ? `&${layer}` : ""}`}
          >
            <img
              className="thumbnail"
              style={{ width: "100%", aspectRatio: 1 }}
              loading="lazy"
              alt=""
              src={regionUrl(slide, box, 224)}
            />
            <Text size="xs" truncate title={caption}>
              {caption}
            </Text>
          </Link>
        ))}
      </SimpleGrid>
    </Paper>
  );
}
