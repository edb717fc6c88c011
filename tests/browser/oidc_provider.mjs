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
provider.use((context, next) => {
  // Its pages would fetch a font from another site.
  context.set("Content-Security-Policy", "default-src 'self' 'unsafe-inline'");
  return next();
});
provider.listen(new URL(issuer).port, "127.0.0.1", () => console.log("listening"));
