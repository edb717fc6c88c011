import { useEffect, useRef } from "react";
import type { Api } from "../../api/client";
import { regionUrl } from "../../api/queries";

type Item = Api["Item"];

export const pictureUrl = (evaluation: number, { key }: Item, isPlain = false) =>
  `/api/evaluations/${evaluation}/items/${key}/picture.jpg${isPlain ? "?plain=true" : ""}`;

export const detailUrls = ({ slide, boxes }: Item) =>
  boxes.map((box) => regionUrl(slide, box, 336));

/** Keeps these items' pictures decoded, so that a key shows the next one at once. */
export function useReadyPictures(evaluation: number, items: Item[]): void {
  const held = useRef(new Map<string, HTMLImageElement>());
  const wanted = items
    .flatMap((item) => [pictureUrl(evaluation, item), ...detailUrls(item)])
    .join(" ");
  useEffect(() => {
    const kept = new Map<string, HTMLImageElement>();
    for (const url of wanted.split(" ").filter(Boolean)) {
      const picture = held.current.get(url) ?? Object.assign(new Image(), { src: url });
      picture.decode().catch(() => {}); // The screen says so if it is ever shown.
      kept.set(url, picture);
    }
    held.current = kept;
  }, [wanted]);
}
