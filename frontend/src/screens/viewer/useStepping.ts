import { useQuery } from "@tanstack/react-query";
import { useEffect } from "react";
import { type Api, api, data } from "../../api/client";
import { queryClient, slideQuery } from "../../api/queries";
import { filterOf, withQuery } from "../slides/filter";

export interface Stepping {
  /** The list that the slide was opened from. */
  up: { name: string; to: string };
  previous?: string;
  next?: string;
}

export function useStepping(
  slide: Api["SlideDetail"],
  projectName: string,
  params: URLSearchParams,
): Stepping {
  const filter = filterOf(params);
  const neighbours = useQuery({
    queryKey: ["neighbours", slide.id, filter],
    queryFn: () =>
      data(
        api.GET("/api/slides/{slide_id}/neighbours/", {
          params: { path: { slide_id: slide.id }, query: filter },
        }),
      ),
  }).data;
  useEffect(() => {
    if (neighbours?.next) void queryClient.prefetchQuery(slideQuery(neighbours.next));
  }, [neighbours]);

  const project = `/projects/${slide.project}`;
  const link = (id: number | null | undefined) =>
    id ? withQuery(`/slides/${id}`, filter) : undefined;
  return {
    up: { name: projectName, to: withQuery(project, filter) },
    previous: link(neighbours?.previous),
    next: link(neighbours?.next),
  };
}
