import { createBrowserRouter } from "react-router";
import { AccountPage } from "./screens/account/AccountPage";
import { JoinPage } from "./screens/account/JoinPage";
import { ProviderProblemPage } from "./screens/account/Provider";
import { SignedIn } from "./screens/account/SignedIn";
import { AdminLayout } from "./screens/admin/AdminLayout";
import { AuditLog, ProjectAuditPage } from "./screens/admin/AuditLog";
import { PeoplePage } from "./screens/admin/PeoplePage";
import { ComparePage } from "./screens/evaluation/ComparePage";
import { EvaluationPage } from "./screens/evaluation/EvaluationPage";
import { JobsPage } from "./screens/jobs/JobsPage";
import { ModelPage } from "./screens/models/ModelPage";
import { ModelsPage } from "./screens/models/ModelsPage";
import { LabelsPage } from "./screens/projects/LabelsPage";
import { MembersPage } from "./screens/projects/MembersPage";
import { ProjectLayout } from "./screens/projects/ProjectLayout";
import { ProjectsPage } from "./screens/projects/ProjectsPage";
import { ReadingPage } from "./screens/reading/ReadingPage";
import { ReviewPage } from "./screens/review/ReviewPage";
import { SlidesPage } from "./screens/slides/SlidesPage";
import { NewStudyPage } from "./screens/studies/StudyEditor";
import { StudiesPage } from "./screens/studies/StudiesPage";
import { StudyPage } from "./screens/studies/StudyPage";
import { ViewerPage } from "./screens/viewer/ViewerPage";
import { WorkPage } from "./screens/work/WorkPage";
import { Crashed, NoSuchPage } from "./shell/states";

export const router = createBrowserRouter([
  { path: "/join", Component: JoinPage, ErrorBoundary: Crashed },
  { path: "/sign-in-problem", Component: ProviderProblemPage, ErrorBoundary: Crashed },
  {
    Component: SignedIn,
    ErrorBoundary: Crashed,
    children: [
      { index: true, Component: ProjectsPage },
      { path: "jobs", Component: JobsPage },
      { path: "account", Component: AccountPage },
      {
        path: "admin",
        Component: AdminLayout,
        children: [
          { index: true, Component: PeoplePage },
          { path: "audit", Component: AuditLog },
        ],
      },
      { path: "slides/:slideId", Component: ViewerPage },
      { path: "review/:evaluationId", Component: ReviewPage },
      { path: "read/:readingId", Component: ReadingPage },
      {
        path: "projects/:projectId",
        Component: ProjectLayout,
        children: [
          { index: true, Component: SlidesPage },
          { path: "work", Component: WorkPage },
          { path: "studies", Component: StudiesPage },
          { path: "studies/new", Component: NewStudyPage },
          { path: "studies/:studyId", Component: StudyPage },
          { path: "models", Component: ModelsPage },
          { path: "models/:modelId", Component: ModelPage },
          { path: "models/evaluations/:evaluationId", Component: EvaluationPage },
          { path: "models/compare", Component: ComparePage },
          { path: "labels", Component: LabelsPage },
          { path: "members", Component: MembersPage },
          { path: "members/audit", Component: ProjectAuditPage },
        ],
      },
      { path: "*", Component: NoSuchPage },
    ],
  },
]);
