import createClient from "openapi-fetch";
import type { components, paths } from "./schema";

export type Api = components["schemas"];

export class ApiError extends Error {
  constructor(
    message: string,
    /** 0 when no answer came. */
    readonly status: number,
  ) {
    super(message);
  }
}

/** Fires "lapsed" when the server no longer knows this tab's user, and "renewed" on sign-in. */
export const signIn = new EventTarget();
let tabUser: number | null = null;

export function setTabUser(userId: number | null): void {
  tabUser = userId;
}

export function identityHeaders(): Record<string, string> {
  const csrf = /(?:^|; )coverslip_csrf=([^;]+)/.exec(document.cookie)?.[1] ?? "";
  return { "X-CSRFToken": csrf, ...(tabUser ? { "X-Coverslip-User": String(tabUser) } : {}) };
}

/** Resolves only with a success; anything else is an ApiError with the server's own words. */
export async function send(request: Request): Promise<Response> {
  const isDoor = /\/api\/(session|join|link)\/$/.test(request.url);
  for (const [name, value] of Object.entries(identityHeaders())) request.headers.set(name, value);
  if (isDoor) request.headers.delete("X-Coverslip-User");
  const response = await fetch(request).catch(() => {
    throw new ApiError("The server cannot be reached.", 0);
  });
  if (response.ok) return response;
  if (response.status === 401) signIn.dispatchEvent(new Event("lapsed"));
  const body: { detail?: string } = await response.json().catch(() => ({}));
  throw new ApiError(body.detail ?? `The server answered ${response.status}.`, response.status);
}

export const api = createClient<paths>({ fetch: send });

export async function data<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

/** For the routes that take a file. */
export async function postForm<T>(
  url: string,
  fields: Record<string, Blob | Blob[] | string | number | boolean | null | undefined>,
): Promise<T> {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    for (const each of [value ?? []].flat()) {
      body.append(name, each instanceof Blob ? each : String(each));
    }
  }
  return (await send(new Request(url, { method: "POST", body }))).json();
}

export const inProject = (project_id: number) => ({ params: { path: { project_id } } });
export const ofSlide = (slide_id: number) => ({ params: { path: { slide_id } } });
export const ofStudy = (study_id: number) => ({ params: { path: { study_id } } });
export const ofEvaluation = (evaluation_id: number) => ({ params: { path: { evaluation_id } } });
export const ofModel = (model_id: number) => ({ params: { path: { model_id } } });
