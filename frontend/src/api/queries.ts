import { notifications } from "@mantine/notifications";
import { QueryClient, queryOptions, useMutation } from "@tanstack/react-query";
import { type Api, ApiError, api, data, inProject, ofSlide } from "./client";

const RETRIES = 2;

export const queryClient = new QueryClient({
  defaultOptions: {
    queries: {
      networkMode: "always",
      retry: (failures, error) =>
        failures < RETRIES && !(error instanceof ApiError && error.status >= 400),
    },
    mutations: { networkMode: "always" },
  },
});

export function complain(error: unknown): void {
  const message = error instanceof Error ? error.message : String(error);
  notifications.show({ color: "red", message, autoClose: 8000 });
}

/** A change on the server, after which whatever is on screen is fetched again. */
export function useAction<Input = void, Output = unknown>(
  act: (input: Input) => Promise<Output>,
  options: { onSuccess?: (output: Output) => void; showsOwnError?: boolean } = {},
) {
  return useMutation<Output, Error, Input>({
    // Not `act` itself, which would be handed a second argument.
    mutationFn: (input) => act(input),
    onSuccess: async (output) => {
      options.onSuccess?.(output);
      await queryClient.invalidateQueries();
    },
    onError: options.showsOwnError ? undefined : complain,
  });
}

export const isUnfinished = (job: Api["JobStatus"]) => ["queued", "running"].includes(job.state);

/** How often to ask again while any of these jobs runs. */
export const whileRunning = (jobs: (Api["JobStatus"] | undefined)[]) =>
  jobs.some((job) => job && isUnfinished(job)) && 600;

export const sessionQuery = queryOptions({
  queryKey: ["session"],
  queryFn: () => data(api.GET("/api/session/")),
  staleTime: "static",
});

export const projectQuery = (id: number) =>
  queryOptions({
    queryKey: ["project", id],
    queryFn: () => data(api.GET("/api/projects/{project_id}/", inProject(id))),
    staleTime: 30_000,
  });

export const membersQuery = (id: number) =>
  queryOptions({
    queryKey: ["members", id],
    queryFn: () => data(api.GET("/api/projects/{project_id}/members/", inProject(id))),
  });

export const drawingQuery = (id: number) =>
  queryOptions({
    queryKey: ["drawing", id],
    queryFn: () => data(api.GET("/api/projects/{project_id}/drawing/", inProject(id))),
    staleTime: 30_000,
  });

export const summaryQuery = (id: number) =>
  queryOptions({
    queryKey: ["slide-summary", id],
    queryFn: () => data(api.GET("/api/projects/{project_id}/slides/summary/", inProject(id))),
  });

export const modelsQuery = (id: number) =>
  queryOptions({
    queryKey: ["models", id],
    queryFn: () => data(api.GET("/api/projects/{project_id}/models/", inProject(id))),
    refetchInterval: ({ state }) => whileRunning(state.data?.map((model) => model.job) ?? []),
  });

export const slideQuery = (id: number) =>
  queryOptions({
    queryKey: ["slide", id],
    queryFn: () => data(api.GET("/api/slides/{slide_id}/", ofSlide(id))),
    staleTime: 10_000,
  });

export const jobQuery = (job_id: number) =>
  queryOptions({
    queryKey: ["job", job_id],
    queryFn: () => data(api.GET("/api/jobs/{job_id}/", { params: { path: { job_id } } })),
    refetchInterval: ({ state }) => whileRunning([state.data]),
  });

export const thumbnailUrl = (slide: { id: number; version: string }) =>
  `/api/slides/${slide.id}/thumbnail.jpg?v=${slide.version}`;

export function regionUrl(slide: number, box: number[], size: number): string {
  const [x, y, width, height] = box.map(Math.round);
  return `/api/slides/${slide}/region.jpg?x=${x}&y=${y}&width=${width}&height=${height}&size=${size}`;
}
