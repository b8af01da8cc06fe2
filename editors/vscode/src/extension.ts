// Starts `sqldag lsp`, which does all the work.

import { workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

// The server sees for itself whether a file belongs to a project.
const FILES = ["**/*.{sql,hql,q,ql,sparksql,hiveql,hivesql,hive,hsql,sh,bash,py,j2,jinja,jinja2}", "**/sqldag.yml"];

let client: LanguageClient | undefined;

export async function activate(): Promise<void> {
  const command = workspace.getConfiguration("sqldag").get("path", "sqldag");
  const documentSelector = FILES.map((pattern) => ({ scheme: "file", pattern }));
  client = new LanguageClient("sqldag", { command, args: ["lsp"] }, { documentSelector });
  await client.start();
}

export async function deactivate(): Promise<void> {
  await client?.stop();
}
