// Who is signed in. It only decides what is offered: the server enforces every grant.

import { call } from "./api.js";

export const session = { name: "", role: "", space: "", isOwner: false, isPerson: false, mayWrite: false };

export async function openSession() {
  const [actor, status] = await Promise.all([call("whoami"), call("status")]);
  session.name = actor.name;
  session.role = actor.role;
  session.space = status.space;
  session.isOwner = actor.role === "owner";
  session.isPerson = session.isOwner || actor.role === "user";
  session.mayWrite = actor.write.length > 0;
}
