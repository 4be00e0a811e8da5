import type { ComponentChildren } from "preact";
import type { ApiError } from "../api.ts";
import { sentence } from "../format.ts";
import type { Source } from "../model.ts";
import { Icon, type IconName } from "./Icon.tsx";

/** Stands where there is nothing to show, and says why. */
export function Notice(props: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="notice">
      <Icon name={props.icon} />
      <h3>{props.title}</h3>
      {props.children && <p>{props.children}</p>}
    </div>
  );
}

export const Loading = ({ what }: { what: string }) => <Notice icon="waiting" title={`Reading ${what}…`} />;

/** Stands for a table with no rows. The children are shown only if the table is known to be empty. */
export function EmptyTable(props: { source?: Source; what: string; children: ComponentChildren }) {
  const { source, what } = props;
  if (source?.state === "Live") return <>{props.children}</>;
  if (!source?.message) return <Loading what={what} />;
  return <Failure what={what} error={{ status: source.state === "Forbidden" ? 403 : 0, message: source.message }} />;
}

export function Failure({ what, error }: { what: string; error: Pick<ApiError, "status" | "message"> }) {
  const forbidden = error.status === 403;
  return (
    <Notice icon={forbidden ? "lock" : "warning"} title={forbidden ? `You may not see ${what}` : `Cannot read ${what}`}>
      {sentence(error.message)}
    </Notice>
  );
}
