// A certified OpenID Connect provider on loopback. It takes any password, and a login such as
// "u1:Some Name" gives the subject and the name that it vouches for.
import { createRequire } from "node:module";

const installed = createRequire(new URL("../../frontend/", import.meta.url));
const { default: Provider } = await import(installed.resolve("oidc-provider"));
const [issuer, client_id, client_secret, callback] = process.argv.slice(2);

const provider = new Provider(issuer, {
  clients: [{ client_id, client_secret, redirect_uris: [callback] }],
  pkce: { required: () => true },
  claims: { profile: ["name", "preferred_username"] },
  findAccount: (_, sub) => {
    const name = sub.split(":")[1];
    return { accountId: sub, claims: () => ({ sub, name, preferred_username: name }) };
  },
});
provider.use(async (context, next) => {
  await next();
  // Its pages would fetch a font from another site.
  if (context.response.is("html")) context.body = context.body.replace(/@import .*/, "");
});
// `node` may be a launcher, whose child a signal would miss.
process.stdin.on("end", () => process.exit()).resume();
provider.listen(new URL(issuer).port, "127.0.0.1", () => console.log("listening"));
